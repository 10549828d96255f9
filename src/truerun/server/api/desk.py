"""A grader's routes. They reach the store only through that grader's Desk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from fastapi import Response

from truerun.errors import InputError
from truerun.grading import Assignment, Desk, Grade, Queue, sheets
from truerun.server.routing import GRADER, Routes, Visit, download

route = Routes()
CSV = "text/csv"
SHEETS = (CSV, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")


class Imported(msgspec.Struct):
    grades: int


class Graded(msgspec.Struct):
    """`next` is the next assignment without a grade, if any is left."""

    next: str | None


def desk_of(visit: Visit) -> Desk:
    return Desk(visit.services.store, visit.who.name)


@contextmanager
def as_file(data: bytes, called: str) -> Iterator[str]:
    """An upload where the library's readers can open it. Its faults name it `called`."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(data)
        try:
            yield str(path)
        except InputError as error:
            raise InputError(called, error.cause, error.place) from None


@route("GET", "/api/v1/assignments", (GRADER,))
def list_assignments(visit: Visit) -> list[Queue]:
    """Your studies, each with its question, its rubric and your assignments in your own random order."""
    return desk_of(visit).queues()


@route("GET", "/api/v1/assignments/{assignment_id}", (GRADER,))
def get_assignment(visit: Visit, assignment_id: str) -> Assignment:
    """A submission with its authors hidden, and your own draft and grade."""
    return desk_of(visit).assignment(assignment_id)


@route("GET", "/api/v1/assignments/{assignment_id}/file", (GRADER,), gives="application/pdf")
def get_assignment_file(visit: Visit, assignment_id: str) -> Response:
    """A PDF without its name or metadata."""
    name, data = desk_of(visit).file(assignment_id)
    return download(data, name, "application/pdf")


@route("PUT", "/api/v1/assignments/{assignment_id}/draft", (GRADER,))
def save_draft(visit: Visit, assignment_id: str, body: Grade) -> None:
    """Keep an unfinished grade."""
    desk_of(visit).save_draft(assignment_id, body)


@route("PUT", "/api/v1/assignments/{assignment_id}/grade", (GRADER,))
def save_grade(visit: Visit, assignment_id: str, body: Grade) -> Graded:
    """Grade a submission, or change your grade."""
    desk = desk_of(visit)
    desk.grade(assignment_id, body)
    graded = desk.assignment(assignment_id)
    following = desk.queue(graded.study).next_open(graded.number)
    return Graded(following.id if following else None)


@route("GET", "/api/v1/my-sheets/{study_id}", (GRADER,), gives=CSV)
def get_own_sheet(visit: Visit, study_id: str) -> Response:
    """Your assignments as a spreadsheet."""
    return download(sheets.blind_sheet(desk_of(visit), study_id), "grades.csv", CSV)


@route("POST", "/api/v1/my-sheets/{study_id}", (GRADER,), takes=SHEETS)
def import_own_sheet(visit: Visit, study_id: str, body: bytes) -> Imported:
    """Hand in the filled-in spreadsheet, as CSV or xlsx. One bad row stores nothing."""
    with as_file(body, "The sheet") as path:
        return Imported(sheets.import_sheet(desk_of(visit), study_id, path))
