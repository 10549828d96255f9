"""What a team has accepted for now, so that CI fails only on what is new."""

import os
from collections.abc import Iterator
from itertools import product

import msgspec

from truerun.checking.result import CheckResult
from truerun.checking.thresholds import ThresholdResult
from truerun.errors import InputError
from truerun.formats import Source
from truerun.model import Finding, Severity, Verdict
from truerun.reliability import Group
from truerun.text.escaping import one_line
from truerun.text.whole_file import write_whole

VERSION = 1
# A known finding may grow by this much of the pass rate, as it will by chance, before it is new again.
_GROWTH = 0.05


class _KnownFinding(msgspec.Struct, omit_defaults=True):
    kind: str
    severity: Severity
    topic: str = ""
    impact: float = 0.0


class _KnownMiss(msgspec.Struct):
    setting: str
    model: str | None
    value: float


class _KnownFigures(msgspec.Struct):
    model: str | None
    k: int
    mean_at_k: float
    pass_hat_k: float


class Baseline(msgspec.Struct):
    truerun_baseline: int
    findings: list[_KnownFinding] = []
    thresholds: list[_KnownMiss] = []
    figures: list[_KnownFigures] = []


def of(result: CheckResult) -> Baseline:
    """The findings, unmet thresholds and figures of `result`. No run is named, so it holds for later runs."""
    return Baseline(
        VERSION,
        [_known(finding) for finding in result.findings],
        [
            _KnownMiss(each.setting, each.model, each.estimate.value)
            for each in result.thresholds
            if each.estimate and each.verdict is not Verdict.PASS
        ],
        [
            _KnownFigures(group.model, group.k, group.mean_at_k.value, group.pass_hat_k.value)
            for group in (result.reliability.groups if result.reliability else ())
            if group.mean_at_k and group.pass_hat_k
        ],
    )


def save(result: CheckResult, path: str | os.PathLike[str]) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(of(result))) + b"\n")


def load(path: str) -> Baseline:
    stored = Source(path).first
    if stored.get("truerun_baseline") != VERSION:
        remedy = "Upgrade truerun." if "truerun_baseline" in stored else "Write one with --save-baseline."
        raise InputError(path, f"this is not a baseline of version {VERSION}. {remedy}")
    try:
        return msgspec.convert(stored, Baseline)
    except msgspec.ValidationError as error:
        raise InputError(path, f"{error}.") from None


def apply(baseline: Baseline, result: CheckResult) -> None:
    """Mark what the baseline holds and has not got worse, put the new findings first, and fail a figure that fell."""
    order = list(Severity)
    for finding in result.findings:
        now = _known(finding)
        finding.known = any(
            (then.kind, then.topic) == (now.kind, now.topic)
            and order.index(now.severity) >= order.index(then.severity)
            and now.impact <= then.impact + _GROWTH
            for then in baseline.findings
        )
    result.findings.sort(key=lambda finding: finding.known)
    values = {(miss.setting, miss.model): miss.value for miss in baseline.thresholds}
    for each in result.thresholds:
        if each.estimate and (then := values.get((each.setting, each.model))) is not None:
            against = each.estimate.at_most if each.setting == "max_gap" else each.estimate.at_least
            each.known = each.verdict is not Verdict.PASS and against(then) is not Verdict.FAIL
    result.thresholds += _falls(baseline.figures, result.reliability.groups if result.reliability else [])


def _falls(stored: list[_KnownFigures], groups: list[Group]) -> Iterator[ThresholdResult]:
    """One model on each side is paired whatever its name, as in `compare`."""
    for then, group in product(stored, groups):
        if then.model != group.model and len(stored) + len(groups) > 2:
            continue
        figures = [(f"Mean@{group.k}", group.mean_at_k, then.mean_at_k)]
        figures += [(f"Pass^{group.k}", group.pass_hat_k, then.pass_hat_k)] * (group.k == then.k > 1)
        for name, now, before in figures:
            if now and now.at_least(before) is Verdict.FAIL:
                whose = f" of {one_line(group.model, 60)}" if group.model else ""
                yield ThresholdResult(
                    setting="baseline",
                    model=group.model,
                    threshold=before,
                    estimate=now,
                    verdict=Verdict.FAIL,
                    message=f"{name}{whose} fell to {now}, from the baseline's {before:.3f}.",
                )
                break


def _known(finding: Finding) -> _KnownFinding:
    topic = next((finding.details[key] for key in ("cause", "scope", "measure") if key in finding.details), "")
    return _KnownFinding(finding.kind, finding.severity, str(topic), round(finding.details.get("impact", 0.0), 4))
