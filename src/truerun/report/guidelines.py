"""Guidelines, their distillation and their trials in a terminal."""

from collections.abc import Sequence

from truerun.guidelines import Distilled, Guideline, Library, Trial, TrialOutcome
from truerun.report.terminal import Terminal
from truerun.text.escaping import counted

_SHOWN = 10


def show_library(terminal: Terminal, library: Library, guidelines: Sequence[Guideline], *, in_full: bool) -> None:
    if not guidelines:
        terminal.line("No guidelines.")
    for guideline in guidelines:
        unproven = ", without a passed trial of this wording" if guideline.status == "active" else ""
        terminal.line(f"{guideline.id}  {guideline.status}{'' if guideline.proven else unproven}", "bold")
        terminal.line(guideline.text, indent=2)
        if guideline.status != "retired" and (rivals := library.rivals_of(guideline)):
            terminal.line(f"Contradicts {', '.join(rival.id for rival in rivals)}.", "yellow", indent=2)
        if guideline.note:
            terminal.line(guideline.note, "dim", indent=2)
        for origin in guideline.origins if in_full else guideline.origins[:1]:
            more = "" if in_full or len(guideline.origins) == 1 else f", and {len(guideline.origins) - 1:,} more"
            kind = origin.kind.replace("-", " ")
            terminal.line(f"From a {kind} at {origin.run} step {origin.step}{more}.", "dim", indent=2)
            for choice in origin.choices if in_full else ():
                terminal.line(choice, "dim", indent=4)
        for trial in guideline.trials if in_full else guideline.trials[-1:]:
            terminal.line(f"Trial of {trial.date}: {trial.verdict}. {trial.reason}", "dim", indent=2)
            if in_full:
                _show_effects(terminal, trial)


def show_distilled(terminal: Terminal, result: Distilled, library: Library) -> None:
    if not result.found:
        terminal.line("There is no flat step and no fork to learn from.")
        return
    terminal.line(
        f"{result.asked:,} of {counted(result.found, 'unsteady decision')} went to the model: "
        f"{counted(len(result.added), 'new candidate')}, {len(result.merged):,} merged, {len(result.rejected):,} "
        f"rejected, {result.declined:,} declined, {len(result.errors):,} without a reply.",
        "bold",
    )
    if result.added:
        terminal.line()
        show_library(terminal, library, [library[id] for id in result.added], in_full=False)
    if result.rejected:
        terminal.heading("Rejected")
    for rejection in result.rejected[:_SHOWN]:
        terminal.line(rejection.text, indent=2)
        terminal.line(f"Because {rejection.reason}.", "dim", indent=4)
    terminal.line()
    for note in (*result.errors[:_SHOWN], *result.notes):
        terminal.line(note, "yellow")
    terminal.line(f"Spent: {result.spent}.", "dim")


def show_trials(terminal: Terminal, outcomes: Sequence[TrialOutcome]) -> None:
    for position, outcome in enumerate(outcomes, 1):
        terminal.heading(f"{outcome.id}  {outcome.status}")
        terminal.line(outcome.text, indent=2)
        if position == len(outcomes) or not outcome.trial.together_with:
            terminal.line()
            _show_effects(terminal, outcome.trial)
            if errored := outcome.trial.overall.errored_runs:
                terminal.line(f"{counted(errored, 'errored run')} counted as failed.", "yellow")
            terminal.verdict(outcome.trial.verdict, outcome.trial.reason)
            terminal.line(f"Runs: {outcome.runs_without} and {outcome.runs_with}", "dim")


def _show_effects(terminal: Terminal, trial: Trial) -> None:
    parts = {"same": trial.same_tasks, "similar": trial.similar_tasks, "all": trial.overall}
    terminal.table(
        ["tasks", "", "figure", "without", "with", "change"],
        (
            [name, effect.tasks, label, figures.before, figures.after, figures.change]
            for name, effect in parts.items()
            if effect
            for label, figures in ((f"Pass^{trial.k}", effect.pass_hat_k), (f"Mean@{trial.k}", effect.mean_at_k))
        ),
    )
