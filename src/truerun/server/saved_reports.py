"""Check reports that a team keeps to look back on."""

import secrets
import time
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa

from truerun.checking.result import VERSION
from truerun.errors import TruerunError
from truerun.model import Estimate, Finding, Verdict
from truerun.store.database import Database
from truerun.store.errors import NotFoundError
from truerun.store.schema import reports
from truerun.store.values import as_json, checked_name, moment

_MOST_LISTED = 1000


class Figures(msgspec.Struct, kw_only=True):
    model: str | None = None
    tasks: int
    k: int
    mean_at_k: Estimate | None = None
    pass_hat_k: Estimate | None = None
    pass_at_k: Estimate | None = None
    gap: Estimate | None = None


class _Reliability(msgspec.Struct):
    groups: list[Figures] = []


class CheckReport(msgspec.Struct, kw_only=True):
    """The output of `truerun check --json`. These are the keys that the pages show; all are kept."""

    verdict: Verdict
    findings: list[Finding]
    reason: str = ""
    reliability: _Reliability | None = None


class SavedReport(msgspec.Struct, kw_only=True):
    id: str
    name: str
    saved: datetime
    saved_by: str
    verdict: Verdict
    reason: str
    findings: int
    groups: list[Figures]


class Reports:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, report: object, *, name: str, by: str) -> SavedReport:
        """Reports with one `name` make one series."""
        if isinstance(report, dict) and report.get("truerun_check", VERSION) != VERSION:
            raise TruerunError("This report is in a later format. Upgrade truerun on the server.")
        try:
            checked = msgspec.convert(report, CheckReport)
        except msgspec.ValidationError as error:
            raise TruerunError(f"This is not the output of `truerun check --json`: {error}.") from None
        now = time.time()
        summary = SavedReport(
            id=f"r-{secrets.token_hex(6)}",
            name=checked_name(name, "A report's name"),
            saved=moment(now),
            saved_by=by,
            verdict=checked.verdict,
            reason=checked.reason,
            findings=len(checked.findings),
            groups=checked.reliability.groups if checked.reliability else [],
        )
        row = {"id": summary.id, "name": summary.name, "saved_by": by, "saved": now}
        with self._database.write() as connection:
            connection.execute(reports.insert(), row | {"summary": as_json(summary), "report": as_json(report)})
        return summary

    def latest(self) -> list[SavedReport]:
        with self._database.read() as connection:
            rows = connection.scalars(sa.select(reports.c.summary).order_by(reports.c.saved.desc()).limit(_MOST_LISTED))
            return [msgspec.json.decode(row, type=SavedReport) for row in rows]

    def get(self, report_id: str) -> tuple[SavedReport, dict[str, Any]]:
        with self._database.read() as connection:
            row = connection.execute(sa.select(reports).where(reports.c.id == report_id)).first()
        if row is None:
            raise NotFoundError("There is no such report.")
        return msgspec.json.decode(row.summary, type=SavedReport), msgspec.json.decode(row.report)
