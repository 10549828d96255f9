"""An analysis, and the file that stores it."""

import hashlib
import json
import os
from collections.abc import Iterator
from typing import Literal

import msgspec

from truerun.errors import InputError
from truerun.formats import Source
from truerun.llm import Spending
from truerun.model import Estimate, Run, ToolCall
from truerun.text.secrets import mask_secrets, mask_values
from truerun.text.whole_file import write_whole

VERSION = 1


class Choice(msgspec.Struct, kw_only=True):
    """One way to decide a step, shown by one of the `count` samples that took it. `text` is empty for calls."""

    calls: tuple[ToolCall, ...] = ()
    text: str = ""
    count: int
    is_recorded: bool = False

    def __str__(self) -> str:
        return " + ".join(f"{call.name}({call.arguments})" for call in self.calls) or f'answer "{self.text.strip()}"'


class Step(msgspec.Struct, kw_only=True):
    """One decision. The scores are None where fewer than two samples were usable.

    `consistency` is the share of usable samples that made the commonest choice, and `interval` the same
    with its bounds. `contradicts_record` marks a step that is not flat, yet decides otherwise than
    the recording. `errors` holds the cause of each sample that was not usable. `temperature` is the
    one that was applied, and None for the endpoint's own.
    """

    step: int
    consistency: float | None = None
    interval: Estimate | None = None
    flat: bool | None = None
    agrees_with_recorded: float | None = None
    contradicts_record: bool = False
    samples: int = 0
    errors: list[str] = []
    choices: list[Choice] = []
    recorded: Choice
    token_confidence: float | None = None
    temperature: float | None = None

    def rivals(self, limit: int) -> list[Choice]:
        """The `limit` commonest choices, and then the recorded one if it is not among them."""
        choices = self.choices[:limit]
        return choices if any(choice.is_recorded for choice in choices) else [*choices, self.recorded]


class RunAnalysis(msgspec.Struct, kw_only=True):
    """One run's decisions. `tools` says where the schemas came from; `digest` tells it from a run with the same id."""

    id: str
    task: str | None = None
    digest: str
    tools: Literal["recorded", "given", "inferred", "none"]
    steps: list[Step]

    def describes(self, run: Run) -> bool:
        """Whether `run` is the one that was analysed, with the same messages."""
        return self.id == run.id and self.digest == digest_of(run)


class Analysis(msgspec.Struct, kw_only=True):
    """The scores of some runs' decisions, and the settings that gave them.

    `skipped` holds the ids of runs with no decision to replay. `stopped` says why the work ended early, if it did.
    """

    version: int = VERSION
    model: str
    k: int
    max_samples: int
    temperature: float
    flat_below: float
    runs: list[RunAnalysis]
    skipped: list[str] = []
    stopped: str | None = None
    notes: list[str] = []
    spent: Spending

    def steps(self) -> Iterator[tuple[RunAnalysis, Step]]:
        """Every step with its run, in the runs' order."""
        return ((run, step) for run in self.runs for step in run.steps)

    @property
    def complete(self) -> bool:
        """Whether every step has a score."""
        return self.stopped is None and all(step.consistency is not None for _, step in self.steps())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this as JSON, with secrets masked. The file appears whole or not at all."""
        write_whole(path, json.dumps(mask_values(msgspec.to_builtins(self)), indent=1) + "\n")


def load(path: str | os.PathLike[str]) -> Analysis:
    """What `Analysis.save` or `consistency analyze --json` wrote. Any other file raises InputError."""
    source = Source(os.fspath(path))
    record = source.first
    if not {"version", "flat_below", "runs"} <= record.keys():
        raise InputError(path, "this is not an analysis. Make one with: truerun consistency analyze PATH -o FILE")
    if record["version"] not in (VERSION, str(VERSION)):
        raise InputError(path, f"this analysis is in format version {record['version']}. Upgrade truerun to read it.")
    try:
        return msgspec.convert(record, Analysis, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(path, mask_secrets(f"the analysis is damaged: {error}.")) from None


def digest_of(run: Run) -> str:
    said = [[m.role, m.content, [[call.name, call.arguments] for call in m.tool_calls]] for m in run.messages]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:16]
