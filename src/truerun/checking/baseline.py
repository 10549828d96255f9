"""What a team has accepted for now, so that CI fails only on what is new."""

import os
from collections.abc import Iterator

import msgspec

from truerun.checking.result import CheckResult
from truerun.checking.thresholds import ThresholdResult
from truerun.errors import InputError
from truerun.formats import Source
from truerun.model import Estimate, Finding, Severity, Verdict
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
    """A model that is gone may have been renamed, so every model that is new must hold its figures."""
    measured = [group for group in groups if group.tasks]
    newcomers = [group for group in measured if all(group.model != then.model for then in stored)]
    for then in stored:
        heirs = [group for group in measured if group.model == then.model] or newcomers
        yield from filter(None, (_fall(then, group) for group in heirs))
        if not heirs:
            name = one_line(then.model or "model", 60)
            message = f"The baseline's {name} has no figures in these runs."
            yield _result(then.model, then.mean_at_k, None, Verdict.INCONCLUSIVE, message)


def _fall(then: _KnownFigures, group: Group) -> ThresholdResult | None:
    # Pass^k only rises as k falls, so with fewer trials than before a fall is still a fall.
    k = min(then.k, group.k)
    point = group.curve[:k][-1] if k < group.k else group
    for name, now, before in (
        (f"Mean@{group.k}", group.mean_at_k, then.mean_at_k),
        (f"Pass^{k}", point.pass_hat_k, then.pass_hat_k),
    ):
        if now and now.at_least(before) is Verdict.FAIL:
            whose = f" of {one_line(group.model, 60)}" if group.model else ""
            message = f"{name}{whose} fell to {now}, from the baseline's {before:.3f}."
            return _result(group.model, before, now, Verdict.FAIL, message)
    return None


def _result(model: str | None, before: float, now: Estimate | None, verdict: Verdict, message: str) -> ThresholdResult:
    return ThresholdResult(
        setting="baseline", model=model, threshold=before, estimate=now, verdict=verdict, message=message
    )


def _known(finding: Finding) -> _KnownFinding:
    topic = next((finding.details[key] for key in ("cause", "scope", "measure") if key in finding.details), "")
    return _KnownFinding(finding.kind, finding.severity, str(topic), round(finding.details.get("impact", 0.0), 4))
