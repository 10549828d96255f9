# Guidelines for an agent. A model drafted them from transcripts, so read each before its trial.
# Only those with `status: active` are injected. truerun rewrites this file: keep remarks in `note`.
version: 1
guidelines:
- id: look-up
  status: active
  when: a customer asks for a refund
  do: Look the order up first
  note: Read on Monday.
  conflicts_with:
  - at-once
  origins:
  - kind: flat-step
    task: t0
    run: r1
    step: 3
    request: Refund order 0.
    choices:
    - refund
    - look_up
    written_by: small-2
  trials:
  - date: '2026-12-25'
    verdict: pass
    reason: Pass^2 rose, and Mean@2 fell by no more than the margin of 0.05, if at all.
    k: 2
    margin: 0.05
    wording: fac5fb47
    overall:
      tasks: 12
      pass_hat_k:
        before: {value: 0.0, low: 0.0, high: 0.2646}
        after: {value: 1.0, low: 0.7354, high: 1.0}
        change: {value: 1.0, low: 0.4707, high: 1.0}
      mean_at_k:
        before: {value: 0.0, low: 0.0, high: 0.2646}
        after: {value: 1.0, low: 0.7354, high: 1.0}
        change: {value: 1.0, low: 0.4707, high: 1.0}
      better: 12
      worse: 0
      errored_runs: 0
    same_tasks:
      tasks: 1
      pass_hat_k:
        before: {value: 0.0, low: 0.0, high: 0.975}
        after: {value: 1.0, low: 0.025, high: 1.0}
        change: {value: 1.0, low: -0.95, high: 1.0}
      mean_at_k:
        before: {value: 0.0, low: 0.0, high: 0.975}
        after: {value: 1.0, low: 0.025, high: 1.0}
        change: {value: 1.0, low: -0.95, high: 1.0}
      better: 1
      worse: 0
      errored_runs: 0
    similar_tasks:
      tasks: 11
      pass_hat_k:
        before: {value: 0.0, low: 0.0, high: 0.2849}
        after: {value: 1.0, low: 0.7151, high: 1.0}
        change: {value: 1.0, low: 0.4302, high: 1.0}
      mean_at_k:
        before: {value: 0.0, low: 0.0, high: 0.2849}
        after: {value: 1.0, low: 0.7151, high: 1.0}
        change: {value: 1.0, low: 0.4302, high: 1.0}
      better: 11
      worse: 0
      errored_runs: 0
- id: at-once
  status: retired
  when: a customer asks for a refund
  do: Refund at once
