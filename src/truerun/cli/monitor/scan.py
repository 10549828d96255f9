"""`truerun monitor scan`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from truerun.cli import options, output
from truerun.cli.monitor import scoring
from truerun.formats import ReadOptions, read
from truerun.model import Verdict
from truerun.monitor.settings import MonitorSettings
from truerun.text.whole_file import write_whole

if TYPE_CHECKING:
    from truerun.llm import Client


@click.command()
@options.paths
@scoring.profile
@click.option("--max-alarm-rate", type=scoring.Rate(), help="Fail only above this share of alarmed sessions.")
@click.option(
    "--html", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Write a page of heat maps."
)
@click.option("--show", type=click.IntRange(min=0), default=10, show_default=True, help="How many heat maps.")
@options.as_json
@options.allow_inconclusive
@scoring.scoring
def scan(
    paths: tuple[str, ...],
    html: Path | None,
    show: int,
    as_json: bool,
    allow_inconclusive: bool,
    read_options: ReadOptions,
    settings: MonitorSettings,
    client: "Client | None",
) -> None:
    """Score recorded sessions turn by turn, and show where they went wrong.

    \b
    Example:
      truerun monitor scan logs/ --profile profile.json --html monitor.html

    Exit status: 0 no alarm, 1 an alarm, 3 something could not be read or scored.
    """
    from truerun.monitor.front import configured
    from truerun.monitor.scorers.base import for_each, name_of
    from truerun.monitor.summary import findings, summarise
    from truerun.report import monitor as report
    from truerun.report.terminal import Terminal

    output.check_targets([html], [*paths, read_options.outcomes, settings.profile, settings.keywords])
    monitor, runs, scans = configured(settings, client), read(*paths, options=read_options), []
    with output.progress("Scoring sessions") as advance:
        for result in for_each(monitor.scorer, monitor.scan, runs):
            scans.append(result)
            advance(len(scans), None)
    summary = summarise(scans, monitor.profile)
    unread = Verdict.INCONCLUSIVE if runs.problems else Verdict.PASS
    verdict = Verdict.worst([summary.verdict(settings.max_alarm_rate), unread])

    output.warn_incomplete(runs.problems)
    if as_json:
        output.print_json(
            {
                "verdict": verdict,
                "scorer": name_of(monitor.scorer),
                **msgspec.structs.asdict(summary),
                "findings": findings(scans, profile=monitor.profile),
                "problems": [str(problem) for problem in runs.problems],
                "sessions": scans,
            }
        )
    else:
        terminal = Terminal()
        report.show_scans(terminal, scans, show)
        allowed = f" Up to {100 * settings.max_alarm_rate:g}% may alarm." if settings.max_alarm_rate else ""
        terminal.verdict(
            verdict, report.headline(summary) + allowed + " Some input was not read." * bool(runs.problems)
        )
    if html:
        from truerun.report.monitor_html import section
        from truerun.report.page import render_page

        page = render_page("truerun monitor", [section(scans, profile=monitor.profile, most=show)])
        write_whole(html, page)
    output.finish(verdict, allow_inconclusive=allow_inconclusive)
