"""Reliability, forks and comparisons in the terminal."""

from collections.abc import Sequence

from truerun.reliability import Comparison, ForkGroup, Group, Reliability
from truerun.reliability.measuring import Figures
from truerun.reliability.separation import Branch
from truerun.report.terminal import Terminal
from truerun.text.escaping import counted, one_line

MEANINGS = (
    "the usual average",
    "tasks that pass every time",
    "tasks that pass at least once",
    "what the average hides",
)
_FLAKY_SHOWN = 10


def figure_table(groups: Sequence[Group]) -> tuple[list[str], list[list[object]]]:
    """Headers and rows, for any front. k is in the headers if all groups share it, else in a column."""
    same_k = len({group.k for group in groups}) == 1
    k = groups[0].k if same_k else "k"
    headers = ["model", "tasks", "k", f"Mean@{k}", f"Pass^{k}", f"Pass@{k}", "gap", "flaky"]
    rows = [[group.label, group.tasks, group.k, *_four(group), len(group.flaky)] for group in groups]
    # With one trial the three rates are one and the same, and nothing can be flaky.
    dropped = {2, 4, 5, 6, 7} if k == 1 and not any(group.flaky for group in groups) else {2} if same_k else set()
    columns = [index for index in range(len(headers)) if index not in dropped]
    return [headers[index] for index in columns], [[row[index] for index in columns] for row in rows]


def caveats(group: Group) -> str:
    """What the group's figures leave out or count as failure, or "" if nothing."""
    parts = []
    if clean := group.without_errored:
        without = [f"Mean@{group.k} is {clean.mean_at_k.value:.3f}"] if clean.mean_at_k else []
        if clean.pass_hat_k and group.k > 1:
            without.append(f"Pass^{group.k} is {clean.pass_hat_k.value:.3f} on {counted(clean.tasks_with_k, 'task')}")
        aside = f" (without them, {' and '.join(without)})" if without else ""
        parts.append(f"{group.errored:,} errored, counted as failed{aside}")
    if group.unscored:
        parts.append(f"{group.unscored:,} unscored")
    if group.retries:
        parts.append(f"{counted(group.retries, 'retry', 'retries')} left out")
    if group.tasks_left_out:
        parts.append(f"{counted(group.tasks_left_out, 'task')} with fewer than {counted(group.k, 'trial')} left out")
    return "; ".join(parts)


def show_figures(terminal: Terminal, groups: Sequence[Group], *, with_caveats: bool = True) -> None:
    if len(groups) == 1 and groups[0].k > 1:
        [group], k = groups, groups[0].k
        rows = zip((f"Mean@{k}", f"Pass^{k}", f"Pass@{k}", "gap"), _four(group), MEANINGS, strict=True)
        terminal.table([one_line(group.model or "", 40), counted(group.tasks, "task"), ""], rows)
    else:
        terminal.table(*figure_table(groups))
    for group in groups if with_caveats else ():
        if remark := caveats(group):
            terminal.line(one_line(f"{group.label}: {remark}.", 400), "dim")


def show_reliability(terminal: Terminal, result: Reliability) -> None:
    if not result.groups:
        terminal.line("No run has a verdict, so there is no pass rate. Join verdicts with --outcomes TABLE.")
        return
    show_figures(terminal, result.groups)
    if result.slices:
        terminal.line()
        show_figures(terminal, result.slices, with_caveats=False)
    if len(result.groups) == 1 and len(curve := result.groups[0].curve) > 1:
        terminal.heading("For every k")
        headers = ["k", "tasks", "Mean@k", "Pass^k", "Pass@k", "gap"]
        terminal.table(headers, ([point.k, point.tasks, *_four(point)] for point in curve))
    for group in result.groups:
        if group.flaky:
            whose = f" of {one_line(group.model)}" if group.model else ""
            terminal.heading(f"{counted(len(group.flaky), 'flaky task')}{whose}, flakiest first")
            shown = [f"{one_line(task.task, 60)} ({task.passes}/{task.trials})" for task in group.flaky[:_FLAKY_SHOWN]]
            terminal.line(", ".join(shown + ["…"] * (len(group.flaky) > _FLAKY_SHOWN)), indent=2)


def show_forks(terminal: Terminal, groups: Sequence[ForkGroup], *, most: int = 8) -> None:
    if groups:
        terminal.heading("Decisions that separate passing trials from failing ones")
    for group in groups[:most]:
        fork = group.forks[0]
        terminal.line(f"{counted(group.tasks, 'task')}: {one_line(group.decision)}", indent=2)
        for label, branch in (("passed", fork.passing), ("failed", fork.failing)):
            terminal.line(f"{label} {_branch_text(branch)}", "dim", indent=4)


def show_comparison(terminal: Terminal, result: Comparison) -> None:
    terminal.verdict(result.verdict, result.reason)
    terminal.line()
    rows: list[list[object]] = [
        [f"Mean@{result.k}", result.before.mean_at_k, result.after.mean_at_k, result.mean_change],
        [f"Pass^{result.k}", result.before.pass_hat_k, result.after.pass_hat_k, result.pass_hat_k_change],
    ]
    terminal.table([counted(result.tasks, "paired task"), "before", "after", "change"], rows[: min(result.k, 2)])
    for count, what in (
        (len(result.only_before), "only before"),
        (len(result.only_after), "only after"),
        (result.tasks_left_out, f"with fewer than {result.k} trials on one side"),
    ):
        if count:
            terminal.line(f"Left out: {counted(count, 'task')} {what}.", "dim")
    if result.more_data:
        terminal.line(f"\n{result.more_data}")
    for title, flips in (("Regressed", result.regressed), ("Improved", result.improved)):
        if flips:
            terminal.heading(f"{title}: {len(flips):,}")
        for flip in flips[:_FLAKY_SHOWN]:
            move = f"{flip.passes_before}/{flip.trials_before} → {flip.passes_after}/{flip.trials_after}"
            terminal.line(one_line(f"{move}  {flip.task}" + (f" ({flip.model})" if flip.model else "")), indent=2)
        if len(flips) > _FLAKY_SHOWN:
            terminal.line(f"And {len(flips) - _FLAKY_SHOWN:,} more; --json lists all.", "dim", indent=2)


def _four(figures: Figures) -> list[object]:
    return [figures.mean_at_k, figures.pass_hat_k, figures.pass_at_k, figures.gap]


def _branch_text(branch: Branch) -> str:
    return one_line(f"{branch.run} step {branch.step}: {branch.call or branch.tool or 'no such call'}", 110)
