"""Reference labels beside judges' verdicts on the same items."""

import os
from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from truerun.errors import TruerunError
from truerun.formats.fields import SPELLINGS
from truerun.judges.identity import digest
from truerun.judges.labels import Scale, read_labels, read_verdicts
from truerun.judges.sheet import Sheet
from truerun.stats.agreement import Codes, Floats, codes

Sampling = Literal["random", "balanced", "by-verdict", "separate"]


class Ratings(msgspec.Struct, kw_only=True):
    """Parallel lists with one entry for each item. None is no label, or no readable verdict.

    `human` holds people's labels and nothing else. `tasks` name the items that are not independent.
    `weights` say how many runs an item stands for, where items were drawn with unequal chances.
    `version` names the labelled set in the history, and defaults to a digest of the labels.
    """

    human: Sequence[bool | None] | None
    judges: dict[str, Sequence[bool | None]]
    ids: Sequence[str] | None = None
    tasks: Sequence[str | None] | None = None
    slices: dict[str, Sequence[str | None]] = {}
    weights: Sequence[float] | None = None
    reasons: dict[str, Sequence[str | None]] = {}
    version: str | None = None

    def __post_init__(self) -> None:
        columns = [self.human, self.ids, self.tasks, self.weights, *self.judges.values(), *self.slices.values()]
        if not self.judges or len({len(column) for column in columns if column is not None}) != 1:
            raise TruerunError("Ratings need a judge, and the same number of items in every list.")

    def __len__(self) -> int:
        return len(next(iter(self.judges.values())))

    def id_of(self, item: int) -> str:
        return self.ids[item] if self.ids is not None else f"item {item + 1}"

    def clusters(self) -> Codes:
        return np.arange(len(self)) if self.tasks is None else codes(self.tasks)

    def weighting(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else np.array(self.weights, dtype=float)

    def verdicts(self, judge: str) -> Floats:
        if judge not in self.judges:
            raise TruerunError(f'No judge is named "{judge}". Choose from: {", ".join(self.judges)}.')
        return as_numbers(self.judges[judge])

    def version_of(self, labels: Floats) -> str:
        return self.version or digest(sorted((self.id_of(i), label) for i, label in enumerate(labels) if label >= 0))


def as_numbers(verdicts: Sequence[bool | None]) -> Floats:
    numbers = np.array(verdicts, dtype=float)
    if not np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
        raise TruerunError("Labels and verdicts must be True, False or None.")
    return numbers


def read_ratings(
    path: str | os.PathLike[str],
    *,
    human: str | None,
    judges: Sequence[str],
    cluster: str | None = None,
    slices: Sequence[str] = (),
    pass_values: Sequence[str] = (),
    fail_values: Sequence[str] = (),
    threshold: float | None = None,
) -> Ratings:
    """A table with a row for each item. `cluster` defaults to a task column; a judge may be a glob, such as "GPT*".

    Cells may be 1/0, true/false, pass/fail or yes/no, any of `pass_values` and `fail_values`, or numbers, which
    pass from `threshold` up. An unclear human label is an error; a judge's stray reply is no verdict.
    """
    scale = Scale(
        pass_values=tuple(map(str, pass_values)), fail_values=tuple(map(str, fail_values)), threshold=threshold
    )
    sheet = Sheet(path, filter(None, [human, *judges, cluster, *slices]))
    people = sheet.require(human) if human else None
    task = sheet.require(cluster) if cluster else sheet.find(*SPELLINGS["task"])
    identifier = sheet.find(*SPELLINGS["id"], "run", "item")
    sliced = [sheet.require(name) for name in slices]
    columns = sheet.matching(judges, besides=(people, task, identifier, *sliced))
    if people in columns:
        raise TruerunError(f'"{people}" cannot be both the human labels and a judge.')
    return Ratings(
        human=read_labels(sheet, people, scale) if people else None,
        judges={column: read_verdicts(sheet, column, scale, people) for column in columns},
        ids=[name or place for name, place in zip(sheet.names(identifier), sheet.places, strict=True)],
        tasks=sheet.names(task) if task else None,
        slices={column: sheet.names(column) for column in sliced},
    )
