"""Putting a live judge to work: on runs, and on an anchor set."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import tee
from pathlib import Path

import msgspec

from truerun.errors import InputError, TruerunError
from truerun.formats import Source, write
from truerun.judges.anchors import AnchorSet
from truerun.judges.graders import Grade, Judge, blind
from truerun.judges.ratings import Ratings
from truerun.model import Outcome, Run
from truerun.text.secrets import mask_secrets

_ERRORS_KEPT = 20


class Grading(msgspec.Struct, kw_only=True):
    """`ungraded` runs got no readable verdict, and `errored` ones had crashed before any judge saw them.

    `uncited` verdicts name no step that exists. `errors` counts the first few causes.
    """

    judge: str
    runs: int = 0
    passed: int = 0
    failed: int = 0
    ungraded: int = 0
    errored: int = 0
    uncited: int = 0
    errors: dict[str, int] = {}


def grade_runs(
    runs: Iterable[Run], judge: Judge, path: str | os.PathLike[str], *, on_run: Callable[[int], None] | None = None
) -> Grading:
    """Write `runs` to `path` with the judge's verdicts. One that it could not grade is unscored, never failed.

    The metadata gains "judge", "judge_reason" and "judge_steps" or "judge_error", and any earlier
    verdict as "passed_before". `on_run` is called with the number of runs done.
    """
    if Path(path).suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise InputError(path, "graded runs are written as JSON Lines. End the name in .jsonl.")
    if _is_journal(path):
        raise InputError(path, "this file holds people's labels or a judge's history. Write to another name.")
    result = Grading(judge=judge.identity.mark)

    def graded() -> Iterator[Run]:
        to_write, to_grade = tee(runs)
        grades = judge.grade(run for run in to_grade if not _crashed(run))
        for run in to_write:
            result.runs += 1
            result.errored += _crashed(run)
            yield run if _crashed(run) else _with_grade(run, next(grades), result)
            if on_run:
                on_run(result.runs)

    write(graded(), path)
    return result


def _is_journal(path: str | os.PathLike[str]) -> bool:
    try:
        first = Source(os.fspath(path)).first if Path(path).is_file() else {}
    except InputError:
        return False
    return "truerun_anchors" in first or "truerun_calibration" in first


def _crashed(run: Run) -> bool:
    return run.outcome is Outcome.ERRORED


def _with_grade(run: Run, grade: Grade, result: Grading) -> Run:
    passed, error = _verdict_of(grade), grade.error and mask_secrets(grade.error)
    said = {
        "judge": result.judge,
        "judge_reason": grade.reason,
        "judge_steps": grade.steps or None,
        "judge_error": error,
        "passed_before": run.metadata.get("passed_before", run.passed),
        "score_before": run.metadata.get("score_before", run.score),
    }
    result.passed += passed is True
    result.failed += passed is False
    result.ungraded += passed is None
    result.uncited += passed is not None and not grade.steps
    if error and (error in result.errors or len(result.errors) < _ERRORS_KEPT):
        result.errors[error] = result.errors.get(error, 0) + 1
    metadata = blind(run).metadata | {key: value for key, value in said.items() if value is not None}
    return msgspec.structs.replace(run, passed=passed, score=grade.score, metadata=metadata)


def _verdict_of(grade: Grade) -> bool | None:
    if grade.passed is not None or grade.score is None:
        return grade.passed
    if grade.score not in (0, 1):
        raise TruerunError(
            f"The judge gave the score {grade.score:g} and no verdict. Say what passes with --threshold."
        )
    return grade.score == 1


def grade_anchors(
    anchors: AnchorSet, judge: Judge, *, slices: Sequence[str] = (), all_anchors: bool = False
) -> Ratings:
    """The judge's verdicts beside the human labels, for `calibrate`. `slices` are fields or metadata keys.

    It is asked only about the labelled anchors, or `all_anchors` where an incumbent stands in for people.
    """
    name, every = judge.identity.name, anchors.anchors
    asked = [anchor for anchor in every if all_anchors or anchor.human is not None]
    if not asked:
        raise TruerunError(f"No anchor of {anchors.path} has a human label yet. See: truerun judge anchors sheet")
    ratings = anchors.ratings({name: [None] * len(every)}, slices=slices)  # a bad slice is found before any spending
    answers = dict(zip((anchor.id for anchor in asked), judge.grade(anchor.run for anchor in asked), strict=True))
    grades = [answers.get(anchor.id, Grade()) for anchor in every]
    if all(grade.error for grade in answers.values()):
        raise TruerunError(f"The judge graded no anchor. The first error: {next(iter(answers.values())).error}")
    ratings.judges[name] = [_verdict_of(grade) for grade in grades]
    ratings.reasons[name] = [grade.reason for grade in grades]
    return ratings
