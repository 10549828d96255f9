"""Looking at a project, for a first truerun.toml."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from truerun.errors import TruerunError
from truerun.formats import ReadOptions, Source
from truerun.formats.parts import FileReport, Part, read_part
from truerun.formats.registry import ENDINGS, TABLE_ENDINGS
from truerun.formats.source import SHAPE_ERRORS

# Fixtures and training data read as runs too.
_SELDOM_RESULTS = re.compile(
    r"(?i)(?:^|/)(?:tests?|fixtures|testdata)/|(?<![a-z])(?:train(?:ing)?|fine.?tun\w*|sft)(?![a-z])"
)
_NOT_THE_PROJECTS = {"node_modules", "site-packages", "truerun-demo", "venv", "__pycache__"}
_MOST_FILES = 5000
_MOST_PATHS = 5


class Found(NamedTuple):
    """`paths` cover the files that hold runs, whose `formats` are counted. `settings` are other files, by key.

    `set_aside` hold runs that are seldom an agent's results, and `tables` could not be read as runs.
    """

    paths: list[str]
    formats: Counter[str]
    settings: dict[str, str]
    set_aside: list[str]
    tables: list[str]


def look_at(project: Path) -> Found:
    settings: dict[str, str] = {}
    formats: dict[Path, str | None] = {}
    for file in islice(_files(project), _MOST_FILES):
        relative = file.relative_to(project)
        if key := _setting_for(file):
            settings.setdefault(key, relative.as_posix())
        if file.suffix.lower() in ENDINGS:
            formats[relative] = None if key else _format_of(file)
    readable = {file: name for file, name in formats.items() if name}
    likely = {
        file: name for file, name in readable.items() if name != "junit" and not _SELDOM_RESULTS.search(file.as_posix())
    }
    chosen = likely or readable
    return Found(
        paths=_covering({file: file in chosen for file in formats}),
        formats=Counter(chosen.values()),
        settings=settings,
        set_aside=[file.as_posix() for file in readable if file not in chosen],
        tables=[file.as_posix() for file, name in formats.items() if not name and file.suffix.lower() in TABLE_ENDINGS],
    )


def settings_text(found: Found) -> str:
    def line(key: str, example: str, remark: str) -> str:
        value = found.settings.get(key)
        return f"{key} = {_quoted(value)}" if value else f"# {key} = {example}  # {remark}"

    paths = f"paths = [{', '.join(map(_quoted, found.paths))}]" if found.paths else '# paths = ["logs/"]'
    return "\n".join(
        [
            "[check]",
            paths,
            "# min_pass_hat_k = 0.6  # fail when Pass^k is surely below this",
            "# max_gap = 0.2  # or when the average hides more than this",
            "# monitor = true  # scan transcripts for decay in safety",
            line("baseline", '"truerun-baseline.json"', "from check --save-baseline; only new faults fail"),
            line("rules", '"rules.yaml"', "from truerun rules mine"),
            "",
            "[judge]",
            line("anchors", '"anchors.jsonl"', "from truerun judge anchors draw"),
            "",
        ]
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # a JSON string is a TOML string


def _files(project: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(project):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_THE_PROJECTS)
        yield from (
            path for name in sorted(files) if not name.startswith(".") and (path := Path(parent, name)).is_file()
        )


def _setting_for(file: Path) -> str | None:
    try:
        if file.suffix in (".yaml", ".yml"):
            head = Source(str(file)).head_text
            return "rules" if all(key in head for key in ("rules:", " when:", " do:")) else None
        if file.suffix in (".json", ".jsonl"):
            head = Source(str(file)).head_text[:100]
            return next((key for key in ("baseline", "anchors") if f'"truerun_{key}"' in head), None)
    except (TruerunError, *SHAPE_ERRORS):
        pass
    return None


def _format_of(file: Path) -> str | None:
    """The format, if the file opens with real runs: a list of tasks is read too, but has nothing to check."""
    report = FileReport(str(file))
    runs = (run for _, run in islice(read_part(Part(str(file), named=False), ReadOptions(), report), 5))
    return (
        report.format
        if any(run.messages or run.passed is not None or not run.content_recorded for run in runs)
        else None
    )


def _covering(holds_runs: dict[Path, bool]) -> list[str]:
    """For each file of runs, the widest folder in which every data file holds runs, or else the file itself."""
    mixed = {Path()} | {folder for file, runs in holds_runs.items() if not runs for folder in file.parents}
    covers: Counter[str] = Counter()
    for file in filter(holds_runs.__getitem__, holds_runs):
        folder = next((folder for folder in reversed(file.parents) if folder not in mixed), None)
        covers[f"{folder.as_posix()}/" if folder else file.as_posix()] += 1
    if len(covers) <= _MOST_PATHS:
        return sorted(covers)
    return sorted(
        {path if path.endswith("/") else (Path(path).parent / f"*{Path(path).suffix}").as_posix() for path in covers}
    )
