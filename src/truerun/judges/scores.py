"""Tables of judges' scores and of pairwise choices."""

import os
from collections.abc import Sequence
from typing import Any

import msgspec

from truerun.errors import InputError
from truerun.formats import values
from truerun.formats.fields import SPELLINGS
from truerun.judges.sheet import RoleSheet, Sheet
from truerun.model import Outcome

_ROLES: dict[str, Sequence[str]] = {
    "output": ("output", "output_id", "answer_id", "response_id"),
    "task": (*SPELLINGS["task"], "item", "question"),
    "author": ("author", "model", "answerer", "generator"),
    "judge": ("judge", "evaluator", "grader"),
    "score": ("score", "rating", "verdict"),
    "human": ("human", "human_score", "human_label", "human_judgement", "label"),
    "length": ("length", "chars", "characters", "response_chars", "output_chars", "tokens", "words"),
    "position": ("position",),
    "winner": ("winner",),
    "winner_swapped": ("winner_swapped",),
    "length_1": ("length_1", "chars_1", "length_a"),
    "length_2": ("length_2", "chars_2", "length_b"),
}
_MOST_STRAYS = 0.2
_CHOICES = {"1": 1, "a": 1, "first": 1, "2": 2, "b": 2, "second": 2, "0": 0, "tie": 0, "draw": 0}


class Score(msgspec.Struct, kw_only=True, gc=False):
    """One judge's score of one output, or None if it gave none.

    `human` is people's score, on any scale, and `length` is in any unit. `position` is the output's place
    among those shown together, from 1.
    """

    output: str
    task: str | None
    author: str
    judge: str
    score: float | None
    human: float | None = None
    length: float | None = None
    position: float | None = None


class Choice(msgspec.Struct, kw_only=True, gc=False):
    """One judge's pick of output 1 or 2 (0 is a tie), shown in that order and swapped, in the first numbering."""

    task: str | None
    judge: str
    winner: int | None
    winner_swapped: int | None
    human: int | None = None
    length_1: float | None = None
    length_2: float | None = None


def read_scores(
    path: str | os.PathLike[str],
    *,
    columns: dict[str, str] | None = None,
    judges: Sequence[str] = (),
    by: Sequence[str] = (),
) -> list[Score] | list[Choice]:
    """Scores, or choices if the table has a `winner_swapped` column.

    `columns` maps a role to the user's name for it. `judges` names, or globs, the score columns of a table
    that has one for each judge. `by` splits a judge's choices by columns, such as the prompt.
    """
    sheet = RoleSheet(path, _ROLES, columns or {}, others=judges)
    if sheet.optional("winner_swapped"):
        return _read_choices(sheet, by)
    if by:
        raise InputError(path, '--by is for pairwise choices, and this table has no "winner_swapped" column.')
    return _read_scores(sheet, judges)


def _read_choices(sheet: RoleSheet, by: Sequence[str]) -> list[Choice]:
    tasks = sheet.names(sheet.optional("task"))
    keys = [sheet.actors(column) for column in filter(None, [sheet.optional("judge"), *map(sheet.require, by)])]
    winner, swapped = (sheet.parsed(sheet.needed(role), _choice) for role in ("winner", "winner_swapped"))
    human = sheet.parsed(sheet.optional("human"), _choice)
    length_1, length_2 = (sheet.parsed(sheet.optional(role), _length) for role in ("length_1", "length_2"))
    return [
        Choice(
            task=tasks[row],
            judge=" / ".join(key[row] for key in keys) or "judge",
            winner=winner[row],
            winner_swapped=swapped[row],
            human=human[row],
            length_1=length_1[row],
            length_2=length_2[row],
        )
        for row in range(len(sheet))
    ]


def _read_scores(sheet: RoleSheet, judges: Sequence[str]) -> list[Score]:
    tasks, authors = sheet.names(sheet.optional("task")), sheet.actors(sheet.needed("author"))
    if judges:
        outputs = sheet.places
        described = [sheet.optional(role) for role in ("output", "task", "author", "human", "length", "position")]
        graded = [([column] * len(sheet), column) for column in sheet.matching(judges, besides=described)]
    elif not (sheet.optional("judge") or sheet.optional("score")):
        advice = "If each judge has a column, name them with --judge; otherwise use --column ROLE=NAME."
        raise InputError(sheet.path, f'no columns "judge" and "score". {advice}')
    else:
        outputs = sheet.filled_names(sheet.optional("output") or sheet.needed("task"))
        graded = [(sheet.actors(sheet.needed("judge")), sheet.needed("score"))]
    human = sheet.parsed(sheet.optional("human"), _score)
    position = sheet.parsed(sheet.optional("position"), values.number)
    length = sheet.parsed(sheet.optional("length"), _length)
    outputs_are_texts = sheet.optional("output") and any(len(text) > 80 and " " in text for text in outputs)
    if outputs_are_texts and not (judges or sheet.optional("length")):
        length = [float(len(text)) for text in outputs]
    return [
        Score(
            output=outputs[row],
            task=tasks[row],
            author=authors[row],
            judge=names[row],
            score=score,
            human=human[row],
            length=length[row],
            position=position[row],
        )
        for names, column in graded
        for row, score in enumerate(_judged_scores(sheet, column))
    ]


def _judged_scores(sheet: Sheet, column: str) -> list[float | None]:
    """A stray reply is no score. A column that is largely something else is an error."""
    scores: list[float | None] = []
    strays: list[InputError] = []
    for row, cell in enumerate(sheet.cells(column)):
        try:
            scores.append(_score(cell, column))
        except ValueError as error:
            scores.append(None)
            strays.append(sheet.fault(row, str(error)))
    if len(strays) > _MOST_STRAYS * len(scores):
        raise strays[0]
    return scores


def _score(cell: Any, column: str) -> float | None:
    if (outcome := values.known_outcome(cell)) is not None:
        return {Outcome.PASSED: 1.0, Outcome.FAILED: 0.0}.get(outcome)
    return values.number(cell, column)


def _length(cell: Any, column: str) -> float | None:
    try:
        return values.count(cell, column)
    except ValueError:
        return values.number(cell, column)


def _choice(cell: Any, column: str) -> int | None:
    if values.known_outcome(cell) in (Outcome.UNSCORED, Outcome.ERRORED):
        return None
    if (word := str(cell).strip().lower().removesuffix(".0")) not in _CHOICES:
        raise ValueError(f'"{column}" is {values.quoted(cell)}. Use 1, 2 or tie, or leave it empty for no verdict.')
    return _CHOICES[word]
