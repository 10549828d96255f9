"""Every calibration of every judge, and whether the latest still stands."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from truerun.errors import InputError
from truerun.formats import Source
from truerun.judges import journal
from truerun.judges.calibration import Calibration
from truerun.judges.identity import Identity
from truerun.model import Estimate, Verdict
from truerun.settings import state_folder
from truerun.stats.agreement import change

VERSION = 1
State = Literal["live", "stale", "changed", "flagged", "uncalibrated"]


class Entry(msgspec.Struct, kw_only=True):
    """One calibration. For an anchor set, `verdicts` holds what the judge said of each anchor."""

    truerun_calibration: int = VERSION
    at: Annotated[datetime, msgspec.Meta(tz=True)]
    judge: Identity
    verdict: Verdict
    reasons: list[str]
    recall_pass: Estimate | None
    recall_fail: Estimate | None
    kappa: float | None
    labels: int
    labels_from: str
    incumbent: str | None
    tolerance: float
    anchors_version: str
    verdicts: dict[str, bool | None] = {}


class Drift(msgspec.Struct, kw_only=True):
    """The latest recalls less those of the calibration before. `shown` means that an interval excludes 0."""

    since: datetime
    recall_pass: Estimate | None
    recall_fail: Estimate | None
    shown: bool
    same_judge: bool
    same_anchors: bool


class Standing(msgspec.Struct, kw_only=True):
    name: str
    state: State
    reason: str
    age_days: int | None = None
    drift: Drift | None = None
    history: list[Entry] = []


class Status(msgspec.Struct):
    """It passes when there is a judge and every judge is live."""

    verdict: Verdict
    judges: list[Standing]


class History:
    """A file of calibrations: `path`, or one in the state folder. A file that does not exist yet is empty."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path) if path else Path(state_folder(), "judge-history.jsonl")

    def entries(self, name: str | None = None) -> list[Entry]:
        """All calibrations, or one judge's, oldest first."""
        if not self.path.exists() or not self.path.stat().st_size:
            return []
        source, entries = Source(str(self.path)), []
        for record in source.records():
            version = record.value.get("truerun_calibration") if isinstance(record.value, dict) else None
            if version != VERSION:
                cause = f"format version {version}. Upgrade truerun to read it." if version else "not a calibration."
                raise InputError(self.path, cause, f"line {record.line}")
            with source.reading(f"line {record.line}"):
                entries.append(msgspec.convert(record.value, Entry))
        if source.problems:
            raise source.problems[0]
        return sorted((entry for entry in entries if name in (None, entry.judge.name)), key=lambda entry: entry.at)

    def record(
        self,
        calibration: Calibration,
        *,
        identities: Iterable[Identity] = (),
        verdicts: Mapping[str, dict[str, bool | None]] | None = None,
        at: datetime | None = None,
    ) -> None:
        """Add an entry for each judge. One that has no identity is known by its name alone.

        A live judge's is its `identity`. `verdicts` holds what each judge said of each anchor, by their
        name and id, so that `truerun check` can correct a pass rate without asking the judge again.
        """
        self.entries()  # never add to a file that is not a history
        known = {identity.name: identity for identity in identities}
        entries = [
            Entry(
                at=(at or datetime.now(UTC)).astimezone(UTC),
                judge=known.get(judge.name) or Identity(name=judge.name),
                verdict=judge.verdict,
                reasons=judge.reasons,
                recall_pass=judge.recall_pass,
                recall_fail=judge.recall_fail,
                kappa=judge.kappa,
                labels=calibration.labels,
                labels_from=calibration.labels_from,
                incumbent=calibration.incumbent,
                tolerance=calibration.tolerance,
                anchors_version=calibration.anchors_version,
                verdicts=(verdicts or {}).get(judge.name, {}),
            )
            for judge in calibration.judges
        ]
        journal.append(self.path, entries)

    def status(
        self, judges: Sequence[str | Identity] = (), *, stale_after_days: int = 90, now: datetime | None = None
    ) -> Status:
        """Where these judges stand, or all. An Identity is the judge as it is today; a name is checked by its files."""
        entries, moment = self.entries(), (now or datetime.now(UTC)).astimezone(UTC)
        standings = []
        for judge in judges or sorted({entry.judge.name for entry in entries}):
            name, current = (judge, None) if isinstance(judge, str) else (judge.name, judge)
            own = [entry for entry in entries if entry.judge.name == name]
            standings.append(_standing(name, current, own, stale_after_days, moment))
        live = bool(standings) and all(standing.state == "live" for standing in standings)
        return Status(Verdict.PASS if live else Verdict.FAIL, standings)


def _standing(name: str, current: Identity | None, entries: list[Entry], days: int, now: datetime) -> Standing:
    if not entries:
        return Standing(name=name, state="uncalibrated", reason="It was never calibrated.")

    def changes(entry: Entry) -> list[str]:
        return entry.judge.differences(current) if current else entry.judge.changed_files()

    # A judge that was changed back stands on its earlier calibration.
    latest = next((entry for entry in reversed(entries) if current and not changes(entry)), entries[-1])
    age = max(0, (now - latest.at).days)
    state: State = "live"
    reason = f"It passed on {latest.at:%Y-%m-%d}, with {latest.labels:,} {latest.labels_from} labels."
    if latest.tolerance > 0.1:
        reason += f" The tolerance was widened to {100 * latest.tolerance:g} points."
    if changed := changes(latest):
        state, reason = "changed", f"Changed since its calibration on {latest.at:%Y-%m-%d}: {', '.join(changed)}."
    elif latest.verdict is not Verdict.PASS:
        state, reason = "flagged", f"Its calibration's verdict is {latest.verdict}. {' '.join(latest.reasons)}"
    elif age > days:
        state, reason = "stale", f"Its calibration is {age} days old, and holds for {days}."
    before = entries[: entries.index(latest)]
    drift = _drift(before[-1], latest) if before else None
    return Standing(name=name, state=state, reason=reason, age_days=age, drift=drift, history=entries)


def _drift(before: Entry, after: Entry) -> Drift:
    pairs = ((before.recall_pass, after.recall_pass), (before.recall_fail, after.recall_fail))
    changes = [change(old, new) if old and new else None for old, new in pairs]
    return Drift(
        since=before.at,
        recall_pass=changes[0],
        recall_fail=changes[1],
        shown=any(moved and (moved.low > 0 or moved.high < 0) for moved in changes),
        same_judge=before.judge.fingerprint == after.judge.fingerprint,
        same_anchors=before.anchors_version == after.anchors_version,
    )
