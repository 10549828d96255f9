"""The file of guidelines that a team reviews and commits."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import yaml

from truerun.errors import InputError, TruerunError
from truerun.formats import Source, tables
from truerun.guidelines.model import Guideline
from truerun.settings import reject_unknown_keys, suggest
from truerun.text.whole_file import write_whole

VERSION = 1
DEFAULT_FILE = "guidelines.yaml"
TRIAL_VARIABLE = "TRUERUN_GUIDELINES_ON_TRIAL"

_MOST_BYTES = 16 << 20
_HEADER = (
    "# Guidelines for an agent. A model drafted them from transcripts, so read each before its trial.\n"
    "# Only those with `status: active` are injected. truerun rewrites this file: keep remarks in `note`.\n"
)


class Library(msgspec.Struct):
    """The guidelines of one file, in its order. `library[id]` raises TruerunError for an unknown id."""

    guidelines: list[Guideline] = []

    def __getitem__(self, id: str) -> Guideline:
        for guideline in self.guidelines:
            if guideline.id == id:
                return guideline
        raise TruerunError(f'No guideline has the id "{id}". {suggest(id, [each.id for each in self.guidelines])}')

    @property
    def active(self) -> list[Guideline]:
        """Those that are injected."""
        return [guideline for guideline in self.guidelines if guideline.status == "active"]

    def rivals_of(self, guideline: Guideline) -> list[Guideline]:
        """Those that are not retired and contradict `guideline`, on whichever of the two it is noted."""
        return [
            other
            for other in self.guidelines
            if other.status != "retired"
            and (other.id in guideline.conflicts_with or guideline.id in other.conflicts_with)
        ]

    def retire(self, id: str, *, reason: str = "") -> None:
        """Stop injecting a guideline. It stays in the file, so that it is not proposed again."""
        guideline = self[id]
        guideline.status = "retired"
        guideline.note = " ".join(filter(None, [guideline.note, reason and f"Retired: {reason}"]))

    def save(self, path: str | os.PathLike[str] = DEFAULT_FILE) -> None:
        """Write it as YAML. The file appears whole or not at all, and comments that it had are lost."""
        document = msgspec.json.decode(msgspec.json.encode({"version": VERSION, "guidelines": self.guidelines}))
        text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=118)
        write_whole(path, _HEADER + text)


def load(path: str | os.PathLike[str] = DEFAULT_FILE) -> Library:
    """The guidelines in a file; a missing or faulty one is an error.

    In an agent that a trial started, they are those of its arm of the trial instead.
    """
    return read_file(os.environ.get(TRIAL_VARIABLE) or path)


def read_file(path: str | os.PathLike[str]) -> Library:
    if not Path(path).exists():
        raise InputError(path, "no such file. Name another, or make one with: truerun guidelines distil")
    text = tables.decode_text(Source(os.fspath(path)).read_bytes(_MOST_BYTES), path)
    try:
        document = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}" if error.problem_mark else None
        cause = f'not valid YAML: {error.problem}. Indent with spaces, and put text that holds ": " in quotes.'
        raise InputError(path, cause, place) from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(path, "this is not a YAML file of guidelines.") from None
    if not isinstance(document, dict) or not isinstance(entries := document.get("guidelines") or [], list):
        raise InputError(path, 'expected "guidelines:" and a list of id, status, when and do.')
    if document.get("version", str(VERSION)) != str(VERSION):
        raise InputError(path, f"this file is in format version {document['version']}. Upgrade truerun to read it.")
    reject_unknown_keys(document, ("version", "guidelines"), path)
    guidelines = [_guideline(entry, path, f"guideline {number}") for number, entry in enumerate(entries, 1)]
    for id, count in Counter(guideline.id for guideline in guidelines).items():
        if count > 1:
            raise InputError(path, f'{count} guidelines have the id "{id}". Give each its own.')
    return Library(guidelines)


def _guideline(entry: Any, path: object, place: str) -> Guideline:
    if not isinstance(entry, dict):
        raise InputError(path, "expected id, status, when and do.", place)
    reject_unknown_keys(entry, Guideline.__struct_fields__, path, place)
    entry = {key: value.strip() if isinstance(value, str) else value for key, value in entry.items()}
    entry = {key: value for key, value in entry.items() if value != ""}
    entry["status"] = status = str(entry.get("status", "candidate")).lower()
    if status not in (statuses := ("candidate", "active", "retired")):
        raise InputError(path, f'the status is "{status}". {suggest(status, statuses)}', place)
    try:
        return msgspec.convert(entry, Guideline, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(path, f"{error}.".replace("$.", "").replace("Object missing", "missing"), place) from None


class _Loader(yaml.BaseLoader):
    """Every value stays text, so `id: 007` and `do: no` mean what they say."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not allowed here", problem_mark=self.get_mark())
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """An estimate takes one line."""

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> Any:
        if mapping.keys() == {"value", "low", "high"}:
            return super().represent_mapping(tag, {key: round(end, 4) for key, end in mapping.items()}, True)
        return super().represent_mapping(tag, mapping, flow_style)
