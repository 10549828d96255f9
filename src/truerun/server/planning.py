"""Slow work on stored rows that holds no lock while it runs."""

from collections.abc import Callable, Collection
from typing import Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from truerun.store.database import Database

Result = TypeVar("Result")
_HOPEFUL_TRIES = 3


class Plan(NamedTuple, Generic[Result]):
    """`still_holds` says whether the rows that it was made from are unchanged."""

    still_holds: Callable[[sa.Connection], bool]
    write: Callable[[sa.Connection], Result]


def carry_out(
    database: Database, locks: Collection[str], make_plan: Callable[[sa.Connection], Plan[Result]], *, slow: bool
) -> Result:
    """A `slow` plan is made outside the lock, so that a scorer holds up no other session, unless it keeps losing."""
    for _ in range(_HOPEFUL_TRIES if slow else 0):
        with database.read() as connection:
            plan = make_plan(connection)
        with database.write(*locks) as connection:
            if plan.still_holds(connection):
                return plan.write(connection)
    with database.write(*locks) as connection:
        return make_plan(connection).write(connection)
