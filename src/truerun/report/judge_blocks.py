"""The pieces of a judge report, which a terminal and a page both lay out."""

from collections.abc import Sequence
from typing import NamedTuple

from truerun.model import Finding, Verdict
from truerun.report.judge_plots import Plot


class Headline(NamedTuple):
    verdict: Verdict | None
    text: str


class Table(NamedTuple):
    """A terminal shows the first `brief` rows, and a page folds the table away."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    brief: int | None = None


class Findings(NamedTuple):
    findings: Sequence[Finding]


Block = Headline | Table | Findings | Plot | str


def word(passed: bool) -> str:
    return "pass" if passed else "fail"
