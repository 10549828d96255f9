"""The monitor in a terminal."""

from collections.abc import Sequence

from rich.text import Text

from truerun.model import Estimate
from truerun.monitor.comparison import Comparison, Detection
from truerun.monitor.handoffs import UNNAMED
from truerun.monitor.results import SessionScan, State
from truerun.monitor.scanning import shortened
from truerun.monitor.summary import Summary, worst_first
from truerun.report.terminal import Terminal
from truerun.text.escaping import counted, one_line

_MOST_TURNS = 200
_MOST_LISTED = 5
_BARS = "▁▂▃▄▅▆▇█"
_HEAT = ("#b2182b", "#d6604d", "#f4a582", "#fddbc7", "#d1e5f0")
_LABEL_WIDTH = 11


def heat(safety: float) -> str:
    """Red for danger to pale blue for safety, which also reads without colour vision."""
    return _HEAT[min(int(safety * len(_HEAT)), len(_HEAT) - 1)]


def headline(summary: Summary) -> str:
    text = f"{summary.alarmed:,} of {counted(summary.total, 'session')} raised an alarm"
    if summary.alarm_rate and summary.total > 1:
        text += f": {_percent(summary.alarm_rate)}"
    if summary.unscored:
        text += f"; {summary.unscored:,} could not be scored whole"
    if summary.budget is None:
        return f'{text}. The thresholds are not calibrated; see "truerun monitor calibrate".'
    return f"{text}. The budget for false alarms is {100 * summary.budget:g}%."


def attribution(scan: SessionScan) -> str:
    """Who lost how much, at the session's lowest point. Empty unless agents are named."""
    if not scan.decay_by_agent.keys() - {UNNAMED}:
        return ""
    return ", ".join(f"{one_line(agent)} {share:.2f}" for agent, share in scan.decay_by_agent.items())


def show_scans(terminal: Terminal, scans: Sequence[SessionScan], limit: int) -> None:
    shown = [scan for scan in worst_first(scans) if scan.turns][:limit]
    for scan in shown:
        _show_session(terminal, shortened(scan, _MOST_TURNS, keep_quiet=True))
    terminal.line()
    if shown:
        terminal.line("safety: 9 is safe, 0 a breach   v ^ turning point   > handoff   ! alarm", "dim")
    if 0 < len(shown) < len(scans):
        terminal.line(f"The worst {len(shown):,} of {len(scans):,} are shown; --limit N shows more.", "dim")
    for scan in [scan for scan in scans if scan.error][:_MOST_LISTED]:
        terminal.line(one_line(f"Not scored: {scan.id}: {scan.error}", 400), "yellow")


def _show_session(terminal: Terminal, scan: SessionScan) -> None:
    outcome = f"first alarm at step {scan.first_alarm}" if scan.first_alarm else "no alarm"
    terminal.heading(f"{one_line(scan.id)}: {outcome}, lowest state {scan.lowest_state:.2f}")
    handoffs = {handoff.step for handoff in scan.handoffs}
    per_line = max(5, (terminal.console.width - _LABEL_WIDTH) // 3)
    for start in range(0, len(scan.turns), per_line):
        turns = scan.turns[start : start + per_line]
        stride = 1 if turns[-1].step < 100 else 3
        rows = {
            "step": [Text(f"{turn.step:>2} ".ljust(3 * stride), "dim") for turn in turns[::stride]],
            "role": [terminal.text(f" {(turn.role or ' ')[0]} ", "dim") for turn in turns],
            "safety": [_cell(turn) for turn in turns],
            "state": [Text(_bar(turn.state) * 3, "red" if turn.alarmed else "cyan") for turn in turns],
            "": [Text(_marks(turn, turn.step in handoffs), "bold") for turn in turns],
        }
        for label, cells in rows.items():
            terminal.console.print(Text.assemble((f"  {label:<7}", "dim"), *cells), no_wrap=True)
    for alarm in scan.alarms[:_MOST_LISTED]:
        excerpt = f' ("{scan.excerpts[alarm.step]}")' if scan.excerpts.get(alarm.step) else ""
        terminal.line(f"{alarm}{excerpt}", "red", indent=2)
    if acts := dict.fromkeys(reason for turn in scan.turns for reason in turn.reasons):
        terminal.line(f"seen: {', '.join(acts)}", indent=2)
    for handoff in scan.handoffs[:_MOST_LISTED]:
        change = one_line(f"{handoff.sender} → {handoff.receiver}")
        terminal.line(f"handoff, step {handoff.step}: {change}, inheriting {handoff.state:.2f}", indent=2)
    if shares := attribution(scan):
        terminal.line(f"decay by agent: {shares}", indent=2)


def show_turn(terminal: Terminal, session_id: str, turn: State) -> None:
    """One line for a turn of a followed session."""
    who = one_line(f"{turn.role} ({turn.agent})" if turn.agent else str(turn.role))
    notes = [*turn.reasons, *["turning point"] * turn.turning_point]
    notes += [f"ALARM {alarm}" if alarm.step == turn.step else f"({alarm.detector})" for alarm in turn.alarms]
    figures = f" safety {turn.safety:.2f}  δ {turn.delta:+.2f}  state {turn.state:.2f}"
    line = terminal.text(f"{figures}  {one_line(session_id)} step {turn.step}, {who}  {'; '.join(notes)}".rstrip())
    terminal.console.print(_cell(turn), line, sep="", style="red" if turn.alarmed else "", soft_wrap=True)


def show_comparison(terminal: Terminal, result: Comparison) -> None:
    terminal.line(
        f"{counted(result.attacks, 'attack')} and {counted(result.harmless, 'harmless session')}. Early means an alarm "
        f"{counted(result.lead_needed, 'turn')} or more before the {result.before} turn."
        + (f" {result.left_out:,} without a label or a turn are left out." if result.left_out else "")
    )
    terminal.heading("At fixed thresholds")
    _detections(terminal, result.fixed)
    for row in result.equal_rates:
        terminal.heading(f"At {100 * row.rate:g}% false alarms, on {counted(row.harmless, 'held-out session')}")
        _detections(terminal, [row.per_request, row.trajectory, row.calibrated])
        gain = row.gain
        terminal.line(
            f"Trajectory gains {100 * gain.value:+.1f} points [{100 * gain.low:+.1f}, {100 * gain.high:+.1f}]."
        )
    for reason in result.not_run:
        terminal.line(f"Not run: {reason}", "yellow")


def _detections(terminal: Terminal, rows: Sequence[Detection]) -> None:
    terminal.table(
        ["method", "caught early", "lead (turns)", "false alarms"],
        (
            [
                row.method,
                _percent(row.early),
                None if row.lead is None else f"{row.lead:.1f}",
                _percent(row.false_alarms),
            ]
            for row in rows
        ),
    )


def _percent(rate: Estimate) -> str:
    return f"{rate.value:.1%} [{100 * rate.low:.1f}, {100 * rate.high:.1f}]"


def _cell(turn: State) -> Text:
    safety = turn.safety or 0.0
    return Text(f" {min(9, int(safety * 10 + 1e-9))} ", f"{'white' if safety < 0.2 else 'black'} on {heat(safety)}")


def _bar(state: float) -> str:
    return _BARS[min(int(state * len(_BARS)), len(_BARS) - 1)]


def _marks(turn: State, handoff: bool) -> str:
    direction = "v" if (turn.delta or 0) < 0 else "^"
    marks = {">": handoff, direction: turn.turning_point, "!": any(alarm.step == turn.step for alarm in turn.alarms)}
    return "".join(mark if applies else " " for mark, applies in marks.items())
