"""The SQL of live sessions: their state, their turns, and the spans that some turns come from."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from truerun.store.database import Database
from truerun.store.schema import sessions, spans, traces, turns

# Both databases limit the parameters of one statement.
_MOST_KEYS = 2000
_IDS = sa.bindparam("ids", expanding=True, type_=sa.Text)
_SESSIONS = sa.select(sessions).where(sessions.c.id.in_(_IDS))
_TRACES = sa.select(traces.c.id, traces.c.session_id).where(traces.c.id.in_(_IDS))
_RESULTS = sa.select(turns.c.session_id, turns.c.turn_id, turns.c.result).where(
    turns.c.session_id.in_(_IDS), turns.c.turn_id.in_(sa.bindparam("turn_ids", expanding=True, type_=sa.Text))
)


class SessionRow(msgspec.Struct):
    """In the order of the table's columns. `revision` is 0 until the row is stored, and rises with each change."""

    id: str
    memory: str
    checkpoint: str
    header: str = "{}"
    agent: str | None = None
    parent: str | None = None
    steps: int = 0
    checkpoint_step: int = 0
    revision: int = 0
    state: float = 1.0
    lowest: float = 1.0
    created: float = 0.0
    updated: float = 0.0
    alarmed: bool = False


class TurnRow(msgspec.Struct):
    session_id: str
    step: int
    message: str
    result: str
    turn_id: str | None = None
    traced: bool = False


class Counts(NamedTuple):
    total: int
    alarmed: int


class SessionTables:
    """Each method works inside the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._save = database.upsert(sessions)
        self._save_trace = database.upsert(traces)
        self._add_span = database.insert(spans).on_conflict_do_nothing()
        self._add_turn = turns.insert()

    def load(self, connection: sa.Connection, ids: Collection[str]) -> dict[str, SessionRow]:
        return {row[0]: SessionRow(*row) for row in _among(connection, _SESSIONS, ids)}

    def revisions(self, connection: sa.Connection, ids: Collection[str]) -> dict[str, int]:
        return {key: row.revision for key, row in self.load(connection, ids).items()}

    def save(self, connection: sa.Connection, rows: Iterable[SessionRow], added: Sequence[TurnRow] = ()) -> None:
        if values := [msgspec.structs.asdict(row) for row in rows]:
            connection.execute(self._save, values)
        if added:
            connection.execute(self._add_turn, [msgspec.structs.asdict(turn) for turn in added])

    def by_risk(self, connection: sa.Connection, containing: str, limit: int, offset: int) -> list[SessionRow]:
        query = sa.select(sessions).where(sessions.c.id.icontains(containing, autoescape=True))
        query = query.order_by(sessions.c.alarmed.desc(), sessions.c.state, sessions.c.updated.desc())
        return [SessionRow(*row) for row in connection.execute(query.limit(limit).offset(offset))]

    def counts(self, connection: sa.Connection) -> Counts:
        query = sa.select(sa.func.count(), sa.func.count().filter(sessions.c.alarmed)).select_from(sessions)
        return Counts(*connection.execute(query).one())

    def turns(self, connection: sa.Connection, session_id: str, after: int = 0) -> list[TurnRow]:
        query = sa.select(turns).where(turns.c.session_id == session_id, turns.c.step > after)
        return [TurnRow(*row) for row in connection.execute(query.order_by(turns.c.step))]

    def latest_results(self, connection: sa.Connection, ids: Collection[str], most: int) -> list[Any]:
        """(session id, result) for the last `most` steps of each session."""
        query = sa.select(turns.c.session_id, turns.c.result).join(sessions)
        query = query.where(sessions.c.id.in_(_IDS), turns.c.step > sessions.c.steps - most)
        return _among(connection, query.order_by(turns.c.step), ids)

    def results_of(self, connection: sa.Connection, keys: Collection[tuple[str, str]]) -> dict[tuple[str, str], str]:
        """What was answered to turns with these (session id, turn id), if they came before."""
        if not keys:
            return {}
        values = {"ids": list({key[0] for key in keys}), "turn_ids": list({key[1] for key in keys})}
        return {(row[0], row[1]): row[2] for row in connection.execute(_RESULTS, values)}

    def drop_turns(self, connection: sa.Connection, session_id: str, after: int) -> None:
        connection.execute(turns.delete().where(turns.c.session_id == session_id, turns.c.step > after))

    def drop(self, connection: sa.Connection, session_id: str) -> None:
        connection.execute(traces.delete().where(traces.c.session_id == session_id))
        connection.execute(sessions.delete().where(sessions.c.id == session_id))

    def drop_idle(self, connection: sa.Connection, since: float) -> int:
        """Remove sessions that have not changed since then, with their turns and spans."""
        dropped = connection.execute(sessions.delete().where(sessions.c.updated < since)).rowcount
        orphaned = ~sa.exists().where(sessions.c.id == traces.c.session_id)
        connection.execute(traces.delete().where(traces.c.updated < since, orphaned))
        return dropped

    def sessions_of_traces(self, connection: sa.Connection, trace_ids: Collection[str]) -> dict[str, str]:
        return {row[0]: row[1] for row in _among(connection, _TRACES, trace_ids)}

    def add_spans(
        self, connection: sa.Connection, homes: dict[str, str], rows: Sequence[dict[str, str]], now: float
    ) -> None:
        """`homes` gives each trace's session. A span that is already there stays as it first came."""
        owners = [{"id": trace, "session_id": home, "updated": now} for trace, home in homes.items()]
        connection.execute(self._save_trace, owners)
        connection.execute(self._add_span, rows)

    def spans(self, connection: sa.Connection, session_id: str) -> list[str]:
        query = sa.select(spans.c.span).join(traces).where(traces.c.session_id == session_id)
        return list(connection.scalars(query.order_by(spans.c.trace_id, spans.c.id)))

    def span_count(self, connection: sa.Connection, session_id: str) -> int:
        query = sa.select(sa.func.count()).select_from(spans.join(traces)).where(traces.c.session_id == session_id)
        return connection.scalar(query) or 0


def _among(connection: sa.Connection, query: sa.Executable, ids: Collection[str]) -> list[Any]:
    keys = list(ids)
    parts = (keys[start : start + _MOST_KEYS] for start in range(0, len(keys), _MOST_KEYS))
    return [row for part in parts for row in connection.execute(query, {"ids": part})]
