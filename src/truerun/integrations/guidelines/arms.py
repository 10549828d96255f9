"""Running the arms of a guideline trial, afresh and side by side."""

import hashlib
import os
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from truerun.guidelines import Guideline, Library
from truerun.guidelines.library import TRIAL_VARIABLE
from truerun.guidelines.planning import request_of
from truerun.guidelines.retrieval import fit, relevant
from truerun.model import Run
from truerun.trials import Trials

_FEWEST_BLOCKS = 10


class Arm(NamedTuple):
    """The guidelines in force, those that are on trial, and the records of the tasks to run, by name."""

    name: str
    standing: list[Guideline]
    tried: list[Guideline]
    tasks: dict[str, dict[str, Any]]
    budget: int

    @property
    def library(self) -> Library:
        guidelines = (*self.tried, *self.standing)
        return Library([msgspec.structs.replace(each, status="active", trials=[]) for each in guidelines])

    def injected(self, task: str) -> str:
        """One guideline on trial is always given. Of a set, those that bear on the task are, if any does."""
        request = request_of(self.tasks[task])
        tried = self.tried if len(self.tried) < 2 else relevant(self.tried, request) or self.tried
        return fit(self.library, [*tried, *relevant(self.standing, request)], self.budget).text

    def runs_file(self, folder: Path) -> Path:
        return folder / f"{self.name}.jsonl"


def run_arms(
    repeat: Callable[..., Trials], arms: Sequence[Arm], folder: Path, *, most_at_once: int
) -> Iterator[tuple[Arm, list[Run]]]:
    """The runs as they come, which are also kept in `folder`. `repeat` lacks only its tasks and its output.

    Up to `most_at_once` tasks go through all arms, in a random order, so that an outage or a drifting model
    cannot favour one arm throughout.
    """
    for arm in arms:
        arm.library.save(folder / f"{arm.name}.yaml")
    chance = random.Random(folder.name)
    names = sorted({name for arm in arms for name in arm.tasks})
    chance.shuffle(names)
    width = max(1, min(most_at_once, len(names) // _FEWEST_BLOCKS))
    for start in range(0, len(names), width):
        for arm in chance.sample(arms, len(arms)):
            block = [
                arm.tasks[name] | {"guidelines": arm.injected(name), "trial_seed": _seed(folder, name)}
                for name in names[start : start + width]
                if name in arm.tasks
            ]
            if block:
                with _on_trial(folder / f"{arm.name}.yaml"):
                    runs = repeat(block, output=arm.runs_file(folder)).runs
                yield arm, runs


def _seed(folder: Path, task: str) -> int:
    """The same in every arm, and unlike any that the tasks were chosen with."""
    return int(hashlib.sha256(ascii([folder.name, task]).encode()).hexdigest()[:7], 16)


@contextmanager
def _on_trial(library: Path) -> Iterator[None]:
    """An agent that loads guidelines itself, by any route, gets this arm's."""
    earlier = os.environ.get(TRIAL_VARIABLE)
    os.environ[TRIAL_VARIABLE] = str(library.resolve())
    try:
        yield
    finally:
        if earlier is None:
            del os.environ[TRIAL_VARIABLE]
        else:
            os.environ[TRIAL_VARIABLE] = earlier
