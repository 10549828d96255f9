"""Studies in a terminal."""

from collections.abc import Sequence

from truerun.grading import Results, Study
from truerun.report.terminal import Terminal
from truerun.text.escaping import counted, one_line

_DISAGREEMENTS_SHOWN = 10


def print_studies(terminal: Terminal, studies: Sequence[Study]) -> None:
    if not studies:
        terminal.line("There is no study yet. Start one with: truerun grade create QUESTION")
        return
    rows = []
    for study in studies:
        progress = ", ".join(f"{name} {each.graded}/{each.assigned}" for name, each in study.graders.items())
        rows.append((study.id, study.design.title, study.submissions, progress, "closed" * study.closed))
    terminal.table(("study", "title", "submissions", "graded", ""), rows)


def print_results(terminal: Terminal, results: Results) -> None:
    design = results.study.design
    terminal.verdict(results.verdict, results.headline)
    for caution in results.cautions:
        terminal.line(caution, "dim")
    terminal.heading(design.title)
    _print_systems(terminal, results)
    terminal.heading("Agreement")
    rows = ((each.on, each.alpha, each.submissions) for each in results.agreement)
    terminal.table(("on", "Krippendorff's alpha", "submissions"), rows)
    if results.disagreements:
        terminal.heading(f"To settle, with: truerun grade settle {results.study.id} SUBMISSION yes|no --reason TEXT")
    for submission in results.disagreements[:_DISAGREEMENTS_SHOWN]:
        task = submission.about.task
        terminal.line(f"{submission.id}, task {one_line(task)}" if task else submission.id)
        for grader, grade in submission.grades.items():
            said = ", ".join(["yes" if grade.advances else "no", *(f"{key} {n}" for key, n in grade.scores.items())])
            terminal.line(f"{grader}: {said}. {one_line(grade.reason)}", indent=2)
    if (more := len(results.disagreements) - _DISAGREEMENTS_SHOWN) > 0:
        terminal.line(f"{more:,} more are in --json.", "dim")


def _print_systems(terminal: Terminal, results: Results) -> None:
    design, systems = results.study.design, results.systems
    columns: dict[str, list[object]] = {
        "system": [each.system for each in systems],
        "submissions graded": [f"{each.submissions:,} on {counted(each.tasks, 'task')}" for each in systems],
        design.answer_column: [each.advances for each in systems],
        **{line.name: [each.scores.get(line.name) for each in systems] for line in design.rubric},
    }
    if any(each.against_baseline for each in systems):
        columns["less the baseline"] = [each.against_baseline for each in systems]
    if not design.anchors:
        columns[""] = ["baseline" if each.baseline else each.verdict for each in systems]
    terminal.table(list(columns), zip(*columns.values(), strict=True))
