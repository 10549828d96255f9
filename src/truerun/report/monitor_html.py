"""The monitor in a web page."""

from collections.abc import Iterable

from markupsafe import Markup

from truerun.monitor.profile import Profile
from truerun.monitor.results import SessionScan
from truerun.monitor.scanning import shortened
from truerun.monitor.summary import summarise, worst_first
from truerun.report.monitor import attribution, headline, heat
from truerun.report.page import render_section

_MOST_TURNS = 60


def section(
    scans: Iterable[SessionScan], *, profile: Profile | None = None, limit: int = 10, show_secrets: bool = False
) -> Markup:
    """Heat maps of the `limit` worst sessions. Its size does not grow with their number or length."""
    ranked = worst_first(scans)
    summary = summarise(ranked, profile)
    return render_section(
        "monitor.html",
        show_secrets=show_secrets,
        summary=summary,
        headline=headline(summary),
        scans=[shortened(scan, _MOST_TURNS, keep_quiet=True) for scan in [s for s in ranked if s.turns][:limit]],
        unscored=[scan for scan in ranked if scan.error][:5],
        heat=heat,
        attribution=attribution,
    )
