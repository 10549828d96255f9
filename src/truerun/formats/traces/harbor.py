"""Harbor's trials: a trajectory, with its reward from result.json or from the verifier's folder."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from truerun.errors import InputError
from truerun.formats import chat, storage, values
from truerun.formats.source import Format, Source
from truerun.formats.traces import atif, scalars
from truerun.formats.traces.labels import set_verdict
from truerun.formats.traces.scalars import dig, mapping, nanoseconds, text
from truerun.model import Run, Usage
from truerun.text.escaping import counted

_USAGE_KEYS = ("n_input_tokens", "n_output_tokens", "n_cache_tokens", "cost_usd")
_TRIAL_FILES = (
    "agent/**/*",
    "user-agent/**/*",
    "verifier/**/*",
    "steps/**/*",
    "artifacts/**/*",
    "config.json",
    "lock.json",
)


def _is_trial(record: dict[str, Any]) -> bool:
    return record.keys() >= {"task_name", "trial_name"} and bool(record.keys() & {"verifier_result", "agent_info"})


def _read_trials(source: Source) -> Iterator[Run]:
    for record in source.records():
        with source.reading(f"line {record.line}"):
            run = Run(content_recorded=False)
            if source.name == "result.json":
                _absorb_trial(source, "")
                run = _transcript(source, _steps(record.value)) or run
            yield _with_result(run, record.value, source, "")


def _absorb_trial(source: Source, trial: str) -> None:
    """The agent's own logs and the verifier's reports would otherwise count as further runs."""
    for pattern in _TRIAL_FILES:
        for other in source.siblings(trial + pattern):
            if storage.identity(other.path) != storage.identity(source.path):
                source.absorb(other)


def _steps(result: dict[str, Any]) -> list[dict[str, Any]]:
    """A task of several steps has its tokens, time and crashes on each step, and not on the trial."""
    return result.get("step_results") or [result]


def _transcript(source: Source, steps: list[dict[str, Any]]) -> Run | None:
    run = None
    order = {step.get("step_name"): number for number, step in enumerate(steps)}
    files = source.siblings("agent/trajectory.json") or source.siblings("steps/*/agent/trajectory.json")
    for file in sorted(files, key=lambda file: order.get(PurePath(file.path).parent.parent.name, len(steps))):
        source.absorb(file)
        try:
            with file.reading("line 1"):
                part = atif.read_trajectory(file.first, file)
                if run:
                    part.messages, part.usage = run.messages + part.messages, chat.add_usage(run.usage, part.usage)
                run = part
        except InputError as error:  # the verdict still stands
            source.problems.append(error)
    return run


def _read_trajectories(source: Source) -> Iterator[Run]:
    is_main = source.name == "trajectory.json"
    trial = "../" if PurePath(storage.identity(source.path)).parent.name == "agent" else ""
    for record in source.records():
        with source.reading(f"line {record.line}"):
            run = atif.read_trajectory(record.value, source)
            if is_main and (result := source.sibling(f"{trial}result.json")) and _is_trial(result.first):
                if not trial:
                    source.absorb(result)
                run = _with_result(run, result.first, source, trial)
            elif is_main and (rewards := _reward_file(source, trial)):
                if trial:
                    _absorb_trial(source, trial)
                    run.id = PurePath(storage.identity(source.path)).parent.parent.name
                    run.task = run.id.rpartition("__")[0] or run.id
                _judge(run, rewards, source)
            yield run


def _with_result(run: Run, result: dict[str, Any], source: Source, trial: str) -> Run:
    run.id, run.task = str(result["trial_name"]), values.name(result["task_name"], "task_name")
    # The same name whether or not the trial got as far as a trajectory. The oracle and other scripts have no model.
    agent = dig(result, "agent_info", "name")
    model = dig(result, "config", "agent", "model_name") or dig(result, "agent_info", "model_info", "name")
    run.model = text(model or run.model or agent)
    run.metadata |= {"agent": agent, "dataset": result.get("source")}
    if crashes := [part["exception_info"] for part in (result, *_steps(result)) if part.get("exception_info")]:
        run.error = f"{crashes[0].get('exception_type')}: {crashes[0].get('exception_message')}"
    run.usage = scalars.best_usage(chat.add_usage(*map(_usage, _steps(result))), run.usage)
    if result.get("reward_valid") is False:  # as after an outage, when Harbor itself counts no reward
        return run
    verdict = mapping(result.get("verifier_result"))
    rewards = verdict.get("rewards") or ({"reward": verdict["reward"]} if "reward" in verdict else None)
    if rewards := rewards or _reward_file(source, trial):
        _judge(run, rewards, source)
    return run


def _usage(step: dict[str, Any]) -> Usage | None:
    return chat.add_usage(
        scalars.usage(*(dig(step, "agent_result", key) for key in _USAGE_KEYS)),
        scalars.elapsed(nanoseconds(dig(step, "agent_execution", key)) for key in ("started_at", "finished_at")),
    )


def _reward_file(source: Source, trial: str) -> dict[str, Any] | None:
    if file := source.sibling(f"{trial}verifier/reward.json"):
        source.absorb(file)
        return file.first
    if file := source.sibling(f"{trial}verifier/reward.txt"):
        source.absorb(file)
        return {"reward": file.head_text.strip()}
    return None


def _judge(run: Run, rewards: dict[str, Any], source: Source) -> None:
    with source.reading(f"trial {values.quoted(run.id)}"):
        name = source.options.scorer or ("reward" if len(rewards) > 1 else next(iter(rewards)))
        if len(rewards) > 1:
            run.metadata["scores"] = rewards
        if name not in rewards:
            raise ValueError(f"the rewards are {values.quoted(', '.join(rewards))}. Pick one with --scorer.")
        set_verdict(run, rewards[name], name, source)


def _read_job(source: Source) -> Iterator[Run]:
    """A job's summary. Older ones list the trials, which count here unless their own folders are at hand."""
    for name in ("config.json", "lock.json"):
        if other := source.sibling(name):
            source.absorb(other)
    for position, result in enumerate(source.first.get("trial_results") or (), 1):
        with source.reading(f"trial {position}"):
            folder = PurePath(result["trial_name"]).name
            if not source.sibling(f"{folder}/result.json"):
                yield _with_result(Run(content_recorded=False), result, source, f"{folder}/")
    if waiting := sum(dig(source.first, "stats", key) or 0 for key in ("n_running_trials", "n_pending_trials")):
        source.problem(f"the job did not finish: {counted(waiting, 'trial')} had not ended.")
    source.note("A Harbor job's trials are read from their own folders")


TRAJECTORIES = Format("ATIF", lambda source: atif.is_trajectory(source.first), _read_trajectories, joins_files=True)
TRIALS = Format("Harbor trial", lambda source: _is_trial(source.first), _read_trials, joins_files=True)
JOB = Format(
    "Harbor job", lambda source: source.first.keys() >= {"n_total_trials", "stats"}, _read_job, joins_files=True
)
