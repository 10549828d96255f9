"""Telling judged runs, and their judges, apart without the transcripts."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from truerun.judges.identity import digest

RECORDED = "recorded"


class JudgedRun(Protocol):
    """A Run will do, and so will any record with these fields."""

    @property
    def id(self) -> str: ...
    @property
    def task(self) -> str | None: ...
    @property
    def trial(self) -> int | None: ...
    @property
    def model(self) -> str | None: ...
    @property
    def passed(self) -> bool | None: ...
    @property
    def metadata(self) -> Mapping[str, Any]: ...


def mark_of(run: JudgedRun) -> str:
    """The judge behind a run's verdict, or "recorded" where the run does not say."""
    mark = run.metadata.get("judge")
    return mark if isinstance(mark, str) and mark else RECORDED


def key_of(run: JudgedRun) -> str:
    return digest([run.id, run.task, run.trial, run.model, run.passed])


def population_digest(keys: Iterable[str]) -> str:
    """The same for the same keys in any order."""
    return digest(sum(int(key, 16) for key in keys))
