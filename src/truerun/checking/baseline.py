"""What a team has accepted for now, so that CI fails only on what is new."""

import os

import msgspec

from truerun.checking.result import CheckResult
from truerun.errors import InputError
from truerun.formats import Source
from truerun.model import Finding, Severity, Verdict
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


class Baseline(msgspec.Struct):
    truerun_baseline: int
    findings: list[_KnownFinding] = []
    thresholds: list[_KnownMiss] = []


def save(result: CheckResult, path: str | os.PathLike[str]) -> None:
    """Keep the findings and unmet thresholds of `result`. No run is named, so the file holds for later runs."""
    baseline = Baseline(
        VERSION,
        [_known(finding) for finding in result.findings],
        [
            _KnownMiss(each.setting, each.model, each.estimate.value)
            for each in result.thresholds
            if each.estimate and each.verdict is not Verdict.PASS
        ],
    )
    write_whole(path, msgspec.json.format(msgspec.json.encode(baseline)) + b"\n")


def load(path: str) -> Baseline:
    stored = Source(path).first
    if stored.get("truerun_baseline") != VERSION:
        remedy = "Upgrade truerun." if "truerun_baseline" in stored else "Write one with --save-baseline."
        raise InputError(path, f"this is not a baseline of version {VERSION}. {remedy}")
    try:
        return msgspec.convert(stored, Baseline)
    except msgspec.ValidationError as error:
        raise InputError(path, f"{error}.") from None


def mark_known(result: CheckResult, baseline: Baseline) -> None:
    """Mark what the baseline holds and has not got worse, and put the new findings first."""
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


def _known(finding: Finding) -> _KnownFinding:
    topic = next((finding.details[key] for key in ("cause", "scope", "measure") if key in finding.details), "")
    return _KnownFinding(finding.kind, finding.severity, str(topic), round(finding.details.get("impact", 0.0), 4))
