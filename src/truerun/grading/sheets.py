"""Grades to a spreadsheet and back."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from truerun.errors import InputError
from truerun.formats import Source, values
from truerun.formats.tables import Row, read_table
from truerun.grading.desk import Desk, GradeError, Queue
from truerun.grading.model import Criterion, Design, Grade, Submission, column_key
from truerun.text.escaping import printable, spreadsheet_cell

_CELL_CHARACTERS = 32_000  # Excel's limit is 32,767


def blind_sheet(desk: Desk, study_id: str) -> bytes:
    """One grader's assignments as CSV, under the question and the rubric, with what they have graded so far."""
    queue, rows, width = desk.queue(study_id), [], 1
    for each in desk.assignments(study_id):
        text = f"See {each.file}. Its text:\n{each.text}" if each.file else each.text
        parts = [text[start : start + _CELL_CHARACTERS] for start in range(0, len(text), _CELL_CHARACTERS)]
        width = max(width, len(parts))
        rows.append([each.id, each.number, each.task, *_cells(each.grade or Grade(), queue.rubric), *parts])
    header = ["assignment", "item", "task", *_headers(queue.answer_column, queue.rubric), "submission"]
    header += [f"submission, part {number + 1}" for number in range(1, width)]
    guide = [
        f"Question: {queue.question}",
        *(f"{each.name}, from {each.low} (worst) to {each.high}. {each.description}" for each in queue.rubric),
        f"{queue.answer_column}: {queue.asks} Write yes or no. Give a reason; a passage is optional.",
    ]
    return _csv([*([line] for line in guide), [], header, *(row + [""] * (len(header) - len(row)) for row in rows)])


def import_sheet(desk: Desk, study_id: str, path: str) -> int:
    """Store the grades of a filled-in sheet (CSV or xlsx), all or none. Returns how many it holds."""
    queue, source = desk.queue(study_id), Source(path)
    table = read_table(source, lambda names: {"assignment", "reason"} <= set(map(column_key, names)))
    if table is None:
        raise InputError(path, 'no row has the headings "assignment" and "reason". Fill in the sheet that you got.')
    for name in (queue.answer_column, *(criterion.name for criterion in queue.rubric)):
        if column_key(name) not in map(column_key, table.columns):
            raise InputError(path, f'the column "{name}" is missing.')
    grades: dict[str, Grade] = {}
    places = {}
    for row in table.rows:
        try:
            assignment, grade = _read_row(row, queue)
            if grade != Grade() and grades.setdefault(assignment, grade) != grade:
                raise ValueError(f"{assignment} is graded twice, differently.")
        except ValueError as error:
            raise InputError(path, f"{error} No grade was stored.", row.place) from None
        places[assignment] = row.place
    if source.problems:
        raise source.problems[0]
    if not grades:
        raise InputError(path, "it holds no grades.")
    try:
        desk.grade_many(study_id, grades)
    except GradeError as error:
        raise InputError(path, f"{error} No grade was stored.", places[error.assignment]) from None
    return len(grades)


def grades_sheet(design: Design, submissions: Sequence[Submission]) -> bytes:
    """Every grade and settlement with its author, for the study's owner."""
    rows: list[list[Any]] = [["submission", "system", "task", "grader", *_headers(design.answer_column, design.rubric)]]
    for each in submissions:
        grades = list(each.grades.items())
        if last := each.settlement:
            settled = Grade(advances=last.advances, scores=last.scores, reason=last.reason)
            grades.append((f"settled by {last.by}", settled))
        about = [each.about.name, each.about.system, each.about.task]
        rows += [[*about, grader, *_cells(grade, design.rubric)] for grader, grade in grades]
    return _csv(rows)


def labels_sheet(submissions: Sequence[Submission]) -> bytes:
    """The table for `truerun judge calibrate --human human --judge recorded`. An open dispute has no label."""
    words = {True: "pass", False: "fail", None: ""}
    rows = [[each.about.name, each.about.task, words[each.label], words[each.about.recorded]] for each in submissions]
    return _csv([["id", "task", "human", "recorded"], *rows])


def _headers(answer_column: str, rubric: list[Criterion]) -> list[str]:
    return [*(criterion.name for criterion in rubric), answer_column, "reason", "passage"]


def _cells(grade: Grade, rubric: list[Criterion]) -> list[Any]:
    answer = {True: "yes", False: "no", None: ""}[grade.advances]
    return [*(grade.scores.get(criterion.name) for criterion in rubric), answer, grade.reason, grade.passage]


def _read_row(row: Row, queue: Queue) -> tuple[str, Grade]:
    cells = {column_key(name): cell for name, cell in row.cells.items()}
    scores = {each.name: values.count(cells.get(column_key(each.name)), each.name) for each in queue.rubric}
    return _text(cells.get("assignment")), Grade(
        advances=values.flag(cells.get(queue.answer_column), queue.answer_column),
        scores={name: score for name, score in scores.items() if score is not None},
        reason=_text(cells.get("reason")),
        passage=_text(cells.get("passage")),
    )


def _text(cell: Any) -> str:
    text = "" if cell is None else str(cell).strip()
    if len(text) > 20_000:
        raise ValueError("a cell is longer than 20,000 characters.")
    return printable(text[1:] if text == spreadsheet_cell(text[1:]) else text)


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    out = io.StringIO()
    csv.writer(out).writerows(
        [spreadsheet_cell(printable(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return out.getvalue().encode("utf-8-sig")
