"""The routes of a study's owner."""

from typing import Literal

import msgspec
from fastapi import Response

from truerun.grading import (
    Added,
    Design,
    Desk,
    Results,
    Settlement,
    Study,
    Submission,
    sheets,
    work_of_file,
)
from truerun.grading.submitting import works_of_runs
from truerun.integrations.anchor_studies import study_of_anchors
from truerun.judges.anchors import AnchorSet
from truerun.server.api.desk import CSV, SHEETS, Imported, as_file
from truerun.server.routing import ADMIN, Name, Routes, Visit, download
from truerun.store.access import Role

route = Routes()
OWNER = (ADMIN,)
_ANY = ("application/octet-stream",)


class TextSubmission(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """`system` is its author, whom graders never see. A `baseline` is people's work, mixed in for comparison."""

    system: Name
    text: str
    kind: Literal["markdown", "code"] = "markdown"
    task: Name | None = None
    baseline: bool = False


class NewGrader(msgspec.Struct, forbid_unknown_fields=True):
    name: Name


class Invitation(msgspec.Struct):
    """Send the grader `link`. It holds their token, which is shown this once."""

    name: str
    token: str
    link: str


@route("POST", "/api/v1/studies", OWNER)
def create_study(visit: Visit, body: Design) -> Study:
    """Start a study. Then add submissions and invite graders, in either order."""
    return visit.services.studies.create(body)


@route("GET", "/api/v1/studies", OWNER)
def list_studies(visit: Visit) -> list[Study]:
    return visit.services.studies.all()


@route("POST", "/api/v1/anchor-studies", OWNER, takes=_ANY)
def create_anchor_study(visit: Visit, body: bytes, title: str = "Anchor set") -> Study:
    """Start a study from a file of `truerun judge anchors draw`."""
    with as_file(body, "The anchor set") as path:
        return study_of_anchors(visit.services.studies, AnchorSet(path), title=title)


@route("POST", "/api/v1/studies/{study_id}/submissions", OWNER)
def add_text(visit: Visit, study_id: str, body: TextSubmission) -> Added:
    """Add Markdown or code."""
    name = "text.md" if body.kind == "markdown" else "text.code"
    work = work_of_file(name, body.text.encode(), system=body.system, task=body.task, baseline=body.baseline)
    return visit.services.studies.add(study_id, [work])


@route("POST", "/api/v1/studies/{study_id}/files", OWNER, takes=_ANY)
def add_file(
    visit: Visit, study_id: str, body: bytes, name: str, system: str, task: str = "", baseline: bool = False
) -> Added:
    """Add a PDF, Markdown or code file. The body is the file itself."""
    return visit.services.studies.add(study_id, [work_of_file(name, body, system=system, task=task, baseline=baseline)])


@route("POST", "/api/v1/studies/{study_id}/runs", OWNER, takes=_ANY)
def add_runs(
    visit: Visit, study_id: str, body: bytes, system: str = "", task: str = "", baseline: bool = False
) -> Added:
    """Add each run of a file in any known format. `system` and `task` default to each run's model and task."""
    with as_file(body, "The file") as path:
        works = works_of_runs(path, system=system, task=task, baseline=baseline)
    return visit.services.studies.add(study_id, works)


@route("GET", "/api/v1/studies/{study_id}/submissions", OWNER)
def list_submissions(visit: Visit, study_id: str) -> list[Submission]:
    """Each submission with its author and grades."""
    return visit.services.studies.submissions(study_id)


@route("POST", "/api/v1/studies/{study_id}/graders", OWNER)
def invite_grader(visit: Visit, study_id: str, body: NewGrader) -> Invitation:
    """Assign every submission to a grader, and make them a token. Any grader token with this name is theirs."""
    name = visit.services.studies.invite(study_id, body.name)
    token = visit.services.access.issue(Role.GRADER, name).token
    return Invitation(name, token, f"{visit.request.base_url}login#{token}")


@route("GET", "/api/v1/studies/{study_id}/results", OWNER)
def get_results(visit: Visit, study_id: str) -> Results:
    """Krippendorff's alpha, each system's scores, and the disagreements to settle."""
    return visit.services.studies.results(study_id)


@route("PUT", "/api/v1/studies/{study_id}/submissions/{submission_id}/settlement", OWNER)
def settle_disagreement(visit: Visit, study_id: str, submission_id: str, body: Settlement) -> None:
    visit.services.studies.settle(study_id, submission_id, msgspec.structs.replace(body, by=visit.who.name))


@route("POST", "/api/v1/studies/{study_id}/close", OWNER)
def close_study(visit: Visit, study_id: str, reopen: bool = False) -> None:
    """Take no more submissions, graders or grades."""
    visit.services.studies.close(study_id, closed=not reopen)


@route("GET", "/api/v1/studies/{study_id}/sheet", OWNER, gives=CSV)
def get_sheet(visit: Visit, study_id: str, grader: str) -> Response:
    """A blind spreadsheet for a grader who will not log in."""
    return download(sheets.blind_sheet(Desk(visit.services.store, grader), study_id), "grades.csv", CSV)


@route("POST", "/api/v1/studies/{study_id}/sheet", OWNER, takes=SHEETS)
def import_sheet(visit: Visit, study_id: str, grader: str, body: bytes) -> Imported:
    """Take in that grader's filled-in spreadsheet. One bad row stores nothing."""
    with as_file(body, "The sheet") as path:
        return Imported(sheets.import_sheet(Desk(visit.services.store, grader), study_id, path))


@route("GET", "/api/v1/studies/{study_id}/grades.csv", OWNER, gives=CSV)
def get_grades(visit: Visit, study_id: str) -> Response:
    """Every grade, with its system and grader."""
    studies = visit.services.studies
    return download(sheets.grades_sheet(studies.get(study_id).design, studies.submissions(study_id)), "study.csv", CSV)


@route("GET", "/api/v1/studies/{study_id}/labels.csv", OWNER, gives=CSV)
def get_labels(visit: Visit, study_id: str) -> Response:
    """For `truerun judge calibrate labels.csv --human human --judge recorded`."""
    return download(sheets.labels_sheet(visit.services.studies.submissions(study_id)), "labels.csv", CSV)
