"""Reviews of work with known defects, from a table or from the Martian code review benchmark's evaluations."""

import os
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple
from unicodedata import normalize

import msgspec

from truerun.errors import InputError
from truerun.formats import Source, storage, values
from truerun.formats.fields import SPELLINGS
from truerun.judges.sheet import RoleSheet

_ROLES: dict[str, Sequence[str]] = {
    "reviewer": ("reviewer", "tool", "model", "agent"),
    "task": (*SPELLINGS["task"], "pr", "pull_request", "review"),
    "severity": ("severity", "priority"),
    "found": ("found", "caught", "detected"),
    "defect": ("defect", "defect_id"),
    "reward": ("reward", "score"),
    "time": ("time", "date", "timestamp", "step", "week", "epoch", "round"),
}


class Review(msgspec.Struct, kw_only=True):
    """One reviewer's look at one task.

    `caught` and `missed` hold the severity of each known defect. `raised` counts its findings, of which
    `unmatched` match no known defect. `time` is any number that grows.
    """

    reviewer: str
    task: str
    caught: list[str] = []
    missed: list[str] = []
    raised: int = 0
    unmatched: int = 0
    reward: float | None = None
    time: float | None = None


def read_reviews(path: str | os.PathLike[str], *, columns: dict[str, str] | None = None) -> list[Review]:
    """A table has a row for each known defect in each review, and one with no severity for each other finding.

    `columns` maps a role, such as "reviewer", to the user's name for it.
    """
    source = Source(os.fspath(path))
    if storage.is_file(source.path) and _is_evaluation(source.first):
        with source.reading("its evaluations"):
            return _from_evaluations(source.first)
        raise source.problems[0]
    return _from_table(RoleSheet(path, _ROLES, columns or {}))


class _Key(NamedTuple):
    reviewer: str
    task: str
    time: float | None


def _from_table(sheet: RoleSheet) -> list[Review]:
    found_column, defect_column, reward_column = map(sheet.optional, ("found", "defect", "reward"))
    if not (found_column or defect_column):
        raise InputError(sheet.path, 'misses cannot be counted without a "found" or a "defect" column.')
    reviewers, tasks = sheet.actors(sheet.needed("reviewer")), sheet.filled_names(sheet.needed("task"))
    severities = sheet.parsed(sheet.needed("severity"), _severity)
    found, defects = sheet.parsed(found_column, values.flag), sheet.names(defect_column)
    rewards, times = sheet.parsed(reward_column, values.number), sheet.parsed(sheet.optional("time"), _time)

    reviews: dict[_Key, Review] = {}
    known: dict[str, dict[str, str]] = {}  # for each task, its defects' severities
    matched: set[tuple[_Key, str]] = set()
    for row, key in enumerate(map(_Key, reviewers, tasks, times)):
        review = reviews.setdefault(key, Review(reviewer=key.reviewer, task=key.task, time=key.time))
        severity, defect = severities[row], defects[row]
        if rewards[row] is not None:
            if review.reward not in (None, rewards[row]):
                raise sheet.fault(row, f'"{reward_column}" differs within one review. Give the review\'s reward.')
            review.reward = rewards[row]
        if severity and found_column and found[row] is None:
            raise sheet.fault(row, f'"{found_column}" is empty for a known defect. Write yes or no.')
        raised = found[row] is not False
        review.raised += raised
        if defect:
            if severity is None or known.setdefault(key.task, {}).setdefault(defect, severity) != severity:
                raise sheet.fault(row, f"the defect {values.quoted(defect)} needs the same severity in every row.")
            if raised:
                matched.add((key, defect))
        elif severity and not (defect_column and raised):
            (review.caught if raised else review.missed).append(severity)
        else:
            review.unmatched += raised
    for key, review in reviews.items():
        for defect, severity in known.get(review.task, {}).items():
            (review.caught if (key, defect) in matched else review.missed).append(severity)
    return list(reviews.values())


def _is_evaluation(document: dict[str, Any]) -> bool:
    tools = next(iter(document.values()), None)
    return isinstance(tools, dict) and any(isinstance(one, dict) and "true_positives" in one for one in tools.values())


def _from_evaluations(document: dict[str, Any]) -> list[Review]:
    return [
        Review(
            reviewer=tool,
            task=task,
            caught=[item["severity"].lower() for item in review["true_positives"]],
            missed=[item["severity"].lower() for item in review["false_negatives"]],
            raised=int(review["total_candidates"]),
            unmatched=len(review["false_positives"]),
        )
        for task, tools in document.items()
        for tool, review in tools.items()
        if not review.get("skipped")
    ]


def _severity(cell: Any, column: str) -> str | None:
    return None if values.is_blank(cell) else normalize("NFKC", str(values.name(cell, column))).lower().strip(" .*")


def _time(cell: Any, column: str) -> float | None:
    try:
        return values.number(cell, column)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(cell.isoformat() if isinstance(cell, date) else str(cell).replace("/", "-"))
    except ValueError:
        raise ValueError(f'"{column}" is {values.quoted(cell)}. Use a number, or a date such as 2026-03-31.') from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
