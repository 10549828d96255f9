"""A check on one screen."""

from pathlib import Path

from truerun.checking import CheckResult
from truerun.reliability import Reliability
from truerun.report.reliability import caveats, show_figures
from truerun.report.runs import describe_counts, input_remarks
from truerun.report.terminal import Terminal
from truerun.text.escaping import counted, one_line

_FINDINGS_SHOWN = 5
_FINDINGS_SHOWN_NARROW = 2
_GROUPS_SHOWN = 12


def show_check(terminal: Terminal, result: CheckResult, *, page: Path | None = None) -> None:
    terminal.verdict(result.verdict, result.reason)
    terminal.line(describe_counts(result.runs), "dim")
    for remark in input_remarks(result.runs, result.input)[:3]:
        terminal.line(one_line(remark, 300), "dim")
    if result.reliability:
        terminal.line()
        _show_reliability(terminal, result.reliability)
    if result.forks:
        decisions = "; ".join(f"{one_line(group.decision, 70)} ({group.tasks:,})" for group in result.forks[:3])
        terminal.line(f"What decides flaky tasks: {decisions}.")
    if not result.reliability and result.traffic and result.traffic.failure_classes:
        terminal.line()
        classes = result.traffic.failure_classes[:3]
        rows = ([one_line(each.label or "(left out)", 60), each.runs, each.recovery_rate] for each in classes)
        terminal.table(["commonest errors", "runs", "recovered"], rows)
    terminal.line()
    shown = _FINDINGS_SHOWN if terminal.console.width >= 110 else _FINDINGS_SHOWN_NARROW
    terminal.findings(result.findings[:shown], next_steps=False)
    if result.findings:
        terminal.line(f"Next: {result.findings[0].next_step}", "cyan")
    else:
        terminal.line("No findings.")
    show_not_run(terminal, result.not_run, briefly=True)
    hidden = len(result.findings) - shown
    more = f"{counted(hidden, 'more finding')}. " if hidden > 0 else ""
    terminal.line(more + (f"Report: {page}" if page else "--html report.html shows everything."), "dim")


def show_not_run(terminal: Terminal, not_run: dict[str, str], *, briefly: bool = False) -> None:
    if not_run:
        by_need: dict[str, list[str]] = {}
        for name, needs in not_run.items():
            by_need.setdefault(needs.removeprefix("needs ").partition(" (")[0] if briefly else needs, []).append(name)
        entries = (f"{', '.join(names)} ({needs})" for needs, names in by_need.items())
        terminal.line(f"Not run: {'; '.join(entries)}.", "dim")


def _show_reliability(terminal: Terminal, reliability: Reliability) -> None:
    groups = [*reliability.groups, *reliability.slices]
    show_figures(terminal, groups[:_GROUPS_SHOWN], with_caveats=False)
    if len(groups) > _GROUPS_SHOWN:
        terminal.line(f"And {len(groups) - _GROUPS_SHOWN:,} more; `truerun reliability` lists all.", "dim")
    if len(reliability.groups) > 1:
        return
    [group] = reliability.groups
    if remark := caveats(group):
        terminal.line(f"{remark}.", "dim")
    if len(points := group.even_curve[:10]) > 1:
        values = ", ".join(f"{point.pass_hat_k.value:.3f}" for point in points if point.pass_hat_k)
        terminal.line(f"Pass^{points[0].k}..{points[-1].k} = {values}. {counted(len(group.flaky), 'flaky task')}.")
