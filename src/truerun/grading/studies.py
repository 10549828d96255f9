"""Studies as their owner sees them, authors and all."""

import secrets
import time
from collections.abc import Iterable
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import msgspec
import sqlalchemy as sa

from truerun.errors import TruerunError
from truerun.grading.blinding import Blindfold
from truerun.grading.model import (
    About,
    Design,
    Grade,
    Progress,
    Settlement,
    Study,
    Submission,
    check_scores,
    checked_design,
)
from truerun.grading.results import Results, results_of
from truerun.grading.rows import abouts_of, design_of, open_design, study_row
from truerun.grading.submitting import Step, Work
from truerun.store.errors import ConflictError, NotFoundError
from truerun.store.schema import assignments, graders, studies, submissions
from truerun.store.values import as_json, checked_json, checked_name
from truerun.text.escaping import one_line

if TYPE_CHECKING:
    from truerun.store import Store


class Added(msgspec.Struct):
    """`submissions` are the new ones' ids, `repeats` counts what the study already had, and `warnings` are of PDFs."""

    submissions: list[str]
    repeats: int
    warnings: list[str]


class Studies:
    """The owner's side. Every grader of a study is assigned every submission, whichever of the two came first.

    An unknown id raises NotFoundError, and adding to a closed study ConflictError.
    """

    def __init__(self, store: "Store") -> None:
        self._database = store.database

    def create(self, design: Design) -> Study:
        """Start a study, with no submission or grader yet."""
        design = checked_design(design)
        study_id = _new_id("s", 4)
        with self._database.write() as connection:
            row = {"id": study_id, "design": checked_json(design), "created": time.time(), "closed": False}
            connection.execute(studies.insert(), row)
        return self.get(study_id)

    def all(self) -> list[Study]:
        """Newest first."""
        with self._database.read() as connection:
            rows = connection.execute(sa.select(studies).order_by(studies.c.created.desc())).all()
            return [_study(connection, row) for row in rows]

    def get(self, study_id: str) -> Study:
        """Its design, and each grader's progress."""
        with self._database.read() as connection:
            return _study(connection, study_row(connection, study_id))

    def add(self, study_id: str, works: Iterable[Work]) -> Added:
        """All of them or none. The same work of the same system on the same task is added once."""
        works = list(works)
        with self._database.write(study_id) as connection:
            design = open_design(connection, study_id)
            everyone = [*abouts_of(connection, study_id), *(work.about for work in works)]
            _check_baselines(everyone)
            seen = set(connection.scalars(sa.select(submissions.c.digest).where(submissions.c.study_id == study_id)))
            rows = []
            for work in works:
                if (digest := _digest(work)) not in seen:
                    seen.add(digest)
                    own = {"about": checked_json(work.about), "text": as_json(work.steps), "file": work.file}
                    rows.append({"id": _new_id("w"), "study_id": study_id, "digest": digest, **own})
            if rows:
                connection.execute(submissions.insert(), rows)
            _assign(connection, study_id)
        blindfold = Blindfold(design, everyone)
        warnings = [warning for work in works if work.file and (warning := _pdf_warning(work, blindfold))]
        return Added([str(row["id"]) for row in rows], len(works) - len(rows), warnings)

    def invite(self, study_id: str, name: str) -> str:
        """Assign the study to a grader, and return their name as it is stored: "dana" is an earlier "Dana"."""
        name = checked_name(name, "A grader's name")
        with self._database.write(study_id) as connection:
            known = _study(connection, study_row(connection, study_id)).graders
            if same := next((each for each in known if each.casefold() == name.casefold()), None):
                return same
            open_design(connection, study_id)
            connection.execute(graders.insert(), {"study_id": study_id, "name": name})
            _assign(connection, study_id)
        return name

    def submissions(self, study_id: str) -> list[Submission]:
        """Each with its author and grades, by system, task and name."""
        columns = sa.select(submissions.c.id, submissions.c.about, submissions.c.settlement)
        with self._database.read() as connection:
            study_row(connection, study_id)
            found = {
                row.id: Submission(
                    id=row.id,
                    about=msgspec.json.decode(row.about, type=About),
                    settlement=msgspec.json.decode(row.settlement or "null", type=Settlement | None),
                )
                for row in connection.execute(columns.where(submissions.c.study_id == study_id))
            }
            graded = sa.select(assignments).where(assignments.c.study_id == study_id, assignments.c.grade.is_not(None))
            for row in connection.execute(graded.order_by(assignments.c.grader)):
                found[row.submission_id].grades[row.grader] = msgspec.json.decode(row.grade, type=Grade)
        return sorted(found.values(), key=lambda each: (each.about.system, each.about.task or "", each.about.name))

    def read(self, study_id: str, submission_id: str) -> tuple[Submission, list[Step]]:
        """A submission and its text, with nothing hidden."""
        for submission in self.submissions(study_id):
            if submission.id == submission_id:
                with self._database.read() as connection:
                    text = connection.scalar(sa.select(submissions.c.text).where(submissions.c.id == submission_id))
                return submission, msgspec.json.decode(text or "[]", type=list[Step])
        raise _no_such_submission(study_id, submission_id)

    def results(self, study_id: str) -> Results:
        """What the grades so far add up to."""
        return results_of(self.get(study_id), self.submissions(study_id))

    def settle(self, study_id: str, submission_id: str, settlement: Settlement) -> None:
        """Have the last word on a submission. The grades stay, and alpha is still theirs."""
        if not settlement.reason.strip():
            raise TruerunError("A settlement needs a reason.")
        with self._database.write(study_id) as connection:
            check_scores(settlement.scores, design_of(study_row(connection, study_id)))
            update = submissions.update().where(submissions.c.id == submission_id, submissions.c.study_id == study_id)
            if not connection.execute(update.values(settlement=checked_json(settlement))).rowcount:
                raise _no_such_submission(study_id, submission_id)

    def close(self, study_id: str, *, closed: bool = True) -> None:
        """A closed study takes no more submissions, graders or grades."""
        with self._database.write(study_id) as connection:
            study_row(connection, study_id)
            connection.execute(studies.update().where(studies.c.id == study_id).values(closed=closed))


def _new_id(prefix: str, size: int = 8) -> str:
    """Random, so that it says nothing of order or author; with a letter first, so that a spreadsheet keeps it."""
    return f"{prefix}-{secrets.token_hex(size)}"


def _no_such_submission(study_id: str, submission_id: str) -> NotFoundError:
    where = f"`truerun grade results {study_id}` lists those to settle."
    return NotFoundError(f'This study has no submission "{one_line(submission_id)}". {where}')


def _digest(work: Work) -> str:
    """Two runs may say the same, and are told apart by their ids. Two files that do are one piece of work."""
    about = work.about
    key = as_json([about.system, about.task, about.anchor, about.name if about.kind == "run" else None, work.steps])
    return sha256(key.encode() + (work.file or b"")).hexdigest()


def _check_baselines(everyone: list[About]) -> None:
    baselines = {about.system for about in everyone if about.baseline}
    if both := next((about.system for about in everyone if not about.baseline and about.system in baselines), None):
        raise ConflictError(f'"{both}" cannot be both a human baseline and a system under test. Use another name.')


def _pdf_warning(work: Work, blindfold: Blindfold) -> str | None:
    if not work.steps[0].text.strip():
        return f"{work.about.name} has no text to search, so check its pages for names yourself."
    if blindfold.names_someone(work.steps[0].text):
        return f"{work.about.name} names an author on its pages, so graders get only its text, with the name hidden."
    return None


def _assign(connection: sa.Connection, study_id: str) -> None:
    made = sa.exists().where(assignments.c.submission_id == submissions.c.id, assignments.c.grader == graders.c.name)
    pairs = sa.select(submissions.c.id, graders.c.name).join(graders, graders.c.study_id == submissions.c.study_id)
    rows = [
        {"id": _new_id("g"), "study_id": study_id, "submission_id": submission_id, "grader": name}
        for submission_id, name in connection.execute(pairs.where(submissions.c.study_id == study_id, ~made))
    ]
    if rows:
        connection.execute(assignments.insert(), rows)


def _study(connection: sa.Connection, row: Any) -> Study:
    count = connection.scalar(sa.select(sa.func.count()).where(submissions.c.study_id == row.id)) or 0
    tally = sa.select(assignments.c.grader, sa.func.count(assignments.c.grade)).where(assignments.c.study_id == row.id)
    graded = {each[0]: each[1] for each in connection.execute(tally.group_by(assignments.c.grader))}
    names = sorted(connection.scalars(sa.select(graders.c.name).where(graders.c.study_id == row.id)))
    progress = {name: Progress(graded.get(name, 0), count) for name in names}
    return Study(id=row.id, design=design_of(row), closed=row.closed, submissions=count, graders=progress)
