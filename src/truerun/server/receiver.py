"""From OTLP spans to sessions. A session's traced turns are a function of its set of spans, however they came."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from truerun.errors import TruerunError
from truerun.formats import Source, chat, native, values
from truerun.formats.source import SHAPE_ERRORS, describe
from truerun.formats.traces import otlp
from truerun.formats.traces.labels import apply_labels
from truerun.formats.traces.span_run import run_of_trace
from truerun.formats.traces.spans import Kind, Span
from truerun.model import Message, Run
from truerun.server.live import Live, Step, session_key
from truerun.server.planning import Plan, carry_out
from truerun.store.run_format import STATED
from truerun.store.sessions import SessionRow, TurnRow
from truerun.store.values import as_json

_SESSION_LABELS = ("truerun.session", "session_id")
_SAFETY_LABEL = "truerun.safety"
_LONGEST_ID = 64


def read_spans(payload: bytes | dict[str, Any]) -> tuple[list[Span], list[str]]:
    """The spans of an export request, and why each of the others was rejected."""
    faults: list[str] = []

    @contextmanager
    def guard() -> Iterator[None]:
        try:
            yield
        except SHAPE_ERRORS as error:
            faults.append(describe(error))

    spans = []
    try:
        found = (
            otlp.spans_of_protobuf(payload, guard) if isinstance(payload, bytes) else otlp.spans_of_json(payload, guard)
        )
        for span in list(found):
            with guard():
                spans.append(_usable(span))
    except SHAPE_ERRORS as error:
        raise TruerunError(f"This is not an OTLP export request: {describe(error)}") from None
    return spans, faults


def receive(live: Live, spans: Sequence[Span], only_session: str | None) -> None:
    """Store the spans, then bring their sessions up to date. If that is cut short, the exporter's retry does it."""
    if not spans:
        return
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans:
        traces[span.trace_id].append(span)
    rows = [{"trace_id": span.trace_id, "id": _key(span), "span": as_json(span)} for span in spans]
    with live.database.write(*traces) as connection:
        known = live.tables.sessions_of_traces(connection, traces)
        homes = {trace: _home(trace, known.get(trace), only_session or _named(own)) for trace, own in traces.items()}
        live.tables.add_spans(connection, homes, rows, time.time())
    for home in dict.fromkeys(homes.values()):
        _rebuild(live, home)
    for trace, home in homes.items():
        if home != trace:
            _drop_stand_in(live, trace)


def _usable(span: Span) -> Span:
    """The span with its given score on its message, as it will read back from the store."""
    if not all(len(key) <= _LONGEST_ID and key.isprintable() and "/" not in key for key in (span.trace_id, span.id)):
        raise ValueError("a span's id is not an OTLP id.")
    if (safety := values.fraction(span.labels.pop(_SAFETY_LABEL, None), _SAFETY_LABEL)) is not None:
        if not (span.result or (span.kind is Kind.MODEL and span.outputs)):
            # A score with no content to carry it is a turn of its own.
            span.kind, span.outputs = Kind.MODEL, span.outputs or [Message("assistant", span.name)]
        (span.result or span.outputs[-1]).safety = safety
    return msgspec.json.decode(msgspec.json.encode(span), type=Span)


def _key(span: Span) -> str:
    """Log records share the id of the span that they belong to."""
    return sha256(msgspec.json.encode(span)).hexdigest() if span.kind is Kind.LOG else span.id


def _named(spans: list[Span]) -> str | None:
    names = (span.labels.get(label) for label in _SESSION_LABELS for span in spans)
    return next((session_key(str(name)) for name in names if name), None)


def _home(trace: str, known: str | None, named: str | None) -> str:
    """A trace stands in for its session until a span names that. It never leaves one, which would shed its decay."""
    return known if known and known != trace else named or trace


def _drop_stand_in(live: Live, trace: str) -> None:
    with live.database.read() as connection:
        if not live.tables.load(connection, [trace]):
            return
    with live.database.write(trace) as connection:
        only_traced = all(turn.traced for turn in live.tables.turns(connection, trace))
        if only_traced and not live.tables.span_count(connection, trace):
            live.tables.drop(connection, trace)


def _rebuild(live: Live, session_id: str) -> None:
    tables = live.tables

    def make_plan(reading: sa.Connection) -> Plan[None]:
        stored = tables.spans(reading, session_id)
        if (run := _run_of([msgspec.json.decode(span, type=Span) for span in stored])) is None:
            return Plan(still_holds=lambda _: True, write=lambda _: None)
        revisions = tables.revisions(reading, [session_id])
        row = tables.load(reading, [session_id]).get(session_id) or live.new_row(session_id)
        added = _replay(live, row, tables.turns(reading, session_id), live.admitted(run.messages))
        row.header = _header(run, row.header)

        def still_holds(connection: sa.Connection) -> bool:
            same_turns = tables.revisions(connection, [session_id]) == revisions
            return same_turns and tables.span_count(connection, session_id) == len(stored)

        def write(connection: sa.Connection) -> None:
            tables.drop_turns(connection, session_id, after=row.steps - len(added))
            tables.save(connection, [row], added)

        return Plan(still_holds, write)

    carry_out(live.database, [session_id], make_plan, slow=True)


def _run_of(spans: list[Span]) -> Run | None:
    """A session's traces are read as one, so that the history which a later one repeats counts once."""
    for span in spans:
        span.id, span.parent_id = span.trace_id + span.id, span.parent_id and span.trace_id + span.parent_id
    run = run_of_trace(spans)
    return run and apply_labels(run, Source("OTLP"))


def _header(run: Run, before: str) -> str:
    stated = msgspec.json.decode(before).get(STATED, {})
    header = msgspec.json.decode(native.encode(replace(run, messages=[])))
    return as_json(header | stated | {STATED: stated})


def _replay(live: Live, row: SessionRow, old: list[TurnRow], traced: list[Message]) -> list[TurnRow]:
    """The turns that `row` now ends in: the new ones or, if a late span changed the past, all since its checkpoint."""
    steps = [
        Step(chat.read_messages([msgspec.json.decode(turn.message)])[0], turn.turn_id, turn.traced) for turn in old
    ]
    fixed, open_steps = steps[: row.checkpoint_step], steps[row.checkpoint_step :]
    wanted = _merged(open_steps, _unseen(traced, fixed))
    if _as_stored(wanted[: len(open_steps)]) == _as_stored(open_steps):
        return live.take(row, wanted[len(open_steps) :])
    row.memory, row.steps = row.checkpoint, row.checkpoint_step
    row.lowest = min((msgspec.json.decode(turn.result)["state"] for turn in old[: row.steps]), default=1.0)
    return live.take(row, wanted)


def _unseen(traced: list[Message], fixed: list[Step]) -> Iterator[Step]:
    seen = Counter(_said(step.message) for step in fixed if step.traced)
    for message in traced:
        seen[_said(message)] -= 1
        if seen[_said(message)] < 0:
            yield Step(message, traced=True)


def _merged(old: list[Step], traced: Iterator[Step]) -> list[Step]:
    """`traced` takes the places of the old traced steps, and then goes on. Steps that came by the API keep theirs."""
    placed = [next(traced, None) if step.traced else step for step in old]
    return [*filter(None, placed), *traced]


def _as_stored(steps: list[Step]) -> list[dict[str, Any]]:
    return [chat.write_message(step.message) for step in steps]


def _said(message: Message) -> tuple[object, ...]:
    return message.role, message.content, *((call.name, call.arguments) for call in message.tool_calls)
