"""A table with one run a row."""

import re
from collections.abc import Iterator

from truerun.errors import InputError
from truerun.formats import fields, tables, values
from truerun.formats.source import Format, Source
from truerun.model import Run
from truerun.text.escaping import one_line

_SUMMARIES = {"total", "grand total", "overall", "average", "avg", "mean"}
_FAILED_CHECK = re.compile(r"(?i)\b(wrong|incorrect|mismatch|expected|assert\w*|tests? failed)\b")
_NAMING, _GRADING = {"task", "id", "model"}, {"passed", "score", "messages"}
_TABLE_ENDINGS = (".csv", ".tsv", ".tab")


def _is_header(columns: tuple[str, ...], source: Source) -> bool:
    found = fields.find_fields(columns, source).keys()
    return bool(found & _NAMING and found & _GRADING)


def _recognises(source: Source) -> bool:
    if source.head.startswith(b"PAR1") or tables.is_workbook(source):
        return True
    if source.first:
        return False
    if source.name.lower().removesuffix(".gz").endswith(_TABLE_ENDINGS):
        return bool(source.head_text)  # so that the user hears which column is missing
    lines = source.head_text.splitlines()[: tables.ROWS_ABOVE_HEADER]
    rows = (tuple(line.split(separator)) for line in lines for separator in tables.SEPARATORS)
    return not source.name.lower().endswith(".md") and any(_is_header(row, source) for row in rows)


def _what_is_missing(source: Source) -> str:
    table = tables.read_table(source, lambda columns: bool(fields.find_fields(columns, source)))
    table = table or tables.read_table(source, lambda columns: True)
    found = fields.find_fields(table.columns, source).keys() if table else set()
    missing = [name for name, kinds in (("task", _NAMING), ("passed", _GRADING)) if not found & kinds]
    seen = f" The columns are {one_line(', '.join(table.columns), 200)}." if table else ""
    return (
        f"no header row has {' and '.join(f'a {values.quoted(name)}' for name in missing)} column.{seen} "
        f"Name your own with {' '.join(f'--field {name}=NAME' for name in missing)}. Each row must be one run."
    )


def _read(source: Source) -> Iterator[Run]:
    table = tables.read_table(source, lambda columns: _is_header(columns, source))
    if table is None:
        raise InputError(source.path, _what_is_missing(source))
    fields.check_chosen_keys(dict.fromkeys(table.columns), source)
    task_column = fields.find_fields(table.columns, source).get("task")
    for row in _without_totals(table.rows, source):
        with source.reading(row.place):
            run = fields.read_run(row.cells, source)
            if task_column and run.task is None and not run.messages:
                raise ValueError(f'"{task_column}" is empty. Name the task on every row; do not merge cells.')
            if run.passed is False and run.error and _FAILED_CHECK.search(run.error):
                source.note("An error that describes a wrong answer counts as a failure, not as a crash")
                run.metadata["failure"], run.error = run.error, None
            yield run


def _without_totals(rows: Iterator[tables.Row], source: Source) -> Iterator[tables.Row]:
    """Rows that sum the others up stand last, once each. Anywhere else, "average" is a task's name."""
    held: list[tables.Row] = []
    for row in rows:
        held.append(row)
        if _label(row) not in _SUMMARIES:
            yield from held
            held.clear()
    if len({_label(row) for row in held}) < len(held):
        yield from held
    elif held:
        source.note("A last row of totals or averages is no run")


def _label(row: tables.Row) -> str:
    return str(next(iter(row.cells.values()))).lower().rstrip(":s")


FORMAT = Format("table", _recognises, _read)
