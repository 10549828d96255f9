"""What the owner's side and a grader's both read of a stored study."""

from typing import Any

import msgspec
import sqlalchemy as sa

from truerun.grading.blinding import Blindfold
from truerun.grading.model import About, Design
from truerun.store.errors import ConflictError, NotFoundError
from truerun.store.schema import studies, submissions
from truerun.text.escaping import one_line


def study_row(connection: sa.Connection, study_id: str) -> Any:
    if row := connection.execute(sa.select(studies).where(studies.c.id == study_id)).first():
        return row
    raise NotFoundError(f'No study has the id "{one_line(study_id)}". `truerun grade list` has them.')


def design_of(row: Any) -> Design:
    return msgspec.json.decode(row.design, type=Design)


def open_design(connection: sa.Connection, study_id: str) -> Design:
    if (row := study_row(connection, study_id)).closed:
        raise ConflictError("This study is closed. Its owner can reopen it.")
    return design_of(row)


def abouts_of(connection: sa.Connection, study_id: str) -> list[About]:
    stored = connection.scalars(sa.select(submissions.c.about).where(submissions.c.study_id == study_id))
    return [msgspec.json.decode(about, type=About) for about in stored]


def blindfold_of(connection: sa.Connection, study_id: str, design: Design) -> Blindfold:
    return Blindfold(design, abouts_of(connection, study_id))
