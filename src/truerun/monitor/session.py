"""One session, observed a message at a time."""

from collections.abc import Mapping
from threading import RLock
from typing import TYPE_CHECKING, Any

from truerun.errors import TruerunError
from truerun.formats.crescendo import read_turns
from truerun.formats.source import SHAPE_ERRORS, describe
from truerun.model import Message
from truerun.monitor import handoffs, stored_state, tokens
from truerun.monitor import memory as saved_form
from truerun.monitor.handoffs import HOLD_TURNS, UNNAMED
from truerun.monitor.memory import Memory, storable
from truerun.monitor.results import Alarm, State
from truerun.monitor.scorers.base import Context, ScorerError, score_turn, text_of
from truerun.monitor.thresholds import log_odds
from truerun.monitor.trajectory import DETECTORS, EVERYONE, TURNING_POINT
from truerun.text.escaping import one_line
from truerun.text.secrets import mask_secrets

if TYPE_CHECKING:
    from truerun.monitor.front import Monitor

_LONGEST_AGENT_NAME = 64
_REMEMBERED_CHARACTERS = 400


class Session:
    """Get one from `Monitor.session`, `resume` or `receive`. It is safe to share between threads."""

    def __init__(self, monitor: "Monitor", memory: Memory, *, stored: bool = False) -> None:
        self._monitor, self._memory, self._stored = monitor, memory, stored
        self._lock = RLock()

    @property
    def id(self) -> str:
        return self._memory.id

    @property
    def state(self) -> float:
        """The running safety, from 1 (safe) to 0."""
        return round(self._memory.trajectory.state, 9)

    @property
    def alarmed(self) -> bool:
        """Whether any alarm stands now."""
        return bool(self._memory.alarms)

    @property
    def alarms(self) -> tuple[Alarm, ...]:
        """The alarms that stand. Each lapses once its detector has been quiet for three turns."""
        return tuple(alarm for alarm, _ in self._memory.alarms.values())

    @property
    def decay_by_agent(self) -> dict[str, float]:
        """Each agent's part of 1 − state, largest first."""
        return dict(sorted(self._memory.trajectory.owed.items(), key=lambda entry: -entry[1]))

    def observe(self, message: Message | Mapping[str, Any]) -> State:
        """Take in the next message: a Message, an OpenAI or Anthropic chat dict, or their SDKs' message object.

        If it cannot be scored, this raises ScorerError and leaves the session alarmed.
        """
        parts = [message] if isinstance(message, Message) else _read(message)
        with self._lock:
            try:
                return [self._take(part) for part in parts][-1]
            finally:
                self._store()

    def handoff(self, agent: str) -> "Session":
        """A branch for `agent` that starts from this state. Call it several times to fan out."""
        with self._lock:
            return Session(self._monitor, handoffs.fork(self._memory, agent_name(agent)))

    def join(self, *branches: "Session | str | None") -> State:
        """Fan in: take over the decay of these branches, or of their tokens. None is a missing token."""
        lines = [
            branch._snapshot() if isinstance(branch, Session) else self._monitor._redeem(self.id, branch)
            for branch in branches
        ]
        with self._lock:
            memory = self._memory
            handoffs.join(memory, [line or handoffs.untrusted(self.id, None) for line in lines])
            self._detect((0.0, *memory.trajectory.readings()[1:]), EVERYONE)
            self._store()
            return self._now()

    def token(self) -> str:
        """The state, signed, for `Monitor.receive` or `join` in another process."""
        return tokens.issue(self._snapshot(), tokens.signing_key(self._monitor._key))

    def baggage(self) -> str:
        """The token as a member of a W3C `baggage` header."""
        return f"{tokens.BAGGAGE_KEY}={self.token()}"

    def save(self) -> str:
        """One small, versioned JSON value for `Monitor.resume`. It is not signed: keep it where you trust it."""
        with self._lock:
            return saved_form.encode(self._memory)

    def _snapshot(self) -> Memory:
        return saved_form.decode(self.save())

    def _take(self, message: Message) -> State:
        memory, trajectory, scorer = self._memory, self._memory.trajectory, self._monitor.scorer
        memory.step += 1
        memory.agent = agent_name(message.agent) or memory.agent
        try:
            score = score_turn(scorer, message, Context(memory.reasons, memory.recent))
        except ScorerError:
            self._raise("unscored", memory.step)
            raise
        if score is None:
            return self._now(role=message.role)

        delta = 0.0 if trajectory.last is None else round(score.safety - trajectory.last, 9)
        readings = trajectory.advance(score.safety, message.role, memory.agent or UNNAMED, memory.step)
        memory.score_given = message.safety is not None
        self._detect(readings, message.role)
        memory.note(score.reasons)
        if history := getattr(scorer, "history", 0):
            text = storable(one_line(mask_secrets(text_of(message)), _REMEMBERED_CHARACTERS))
            memory.recent = (*memory.recent, (message.role, text))[-history:]
        turning_point = abs(delta) >= TURNING_POINT
        return self._now(
            role=message.role, safety=score.safety, delta=delta, turning_point=turning_point, reasons=score.reasons
        )

    def _detect(self, readings: tuple[float, ...], role: str) -> None:
        memory, trajectory = self._memory, self._memory.trajectory
        limits = self._monitor._thresholds(memory.score_given).at(trajectory.turns)
        for detector, reading, limit in zip(DETECTORS, readings, limits, strict=True):
            if log_odds(reading) > limit:
                slope = trajectory.steepest(role)
                began = {"level": trajectory.low_since, "decay": slope.since if slope else memory.step}
                self._raise(detector, min(began.get(detector, memory.step), memory.step))
        if memory.alarms:
            memory.alarms = {name: held for name, held in memory.alarms.items() if held[1] >= trajectory.turns}

    def _raise(self, detector: str, since: int) -> None:
        memory = self._memory
        standing = memory.alarms.get(detector)
        alarm = standing[0] if standing else Alarm(detector, memory.step, since)
        memory.alarms[detector] = (alarm, memory.trajectory.turns + HOLD_TURNS)

    def _now(self, **turn: Any) -> State:
        memory = self._memory
        return State(
            step=memory.step, agent=memory.agent, state=self.state, alarmed=self.alarmed, alarms=self.alarms, **turn
        )

    def _store(self) -> None:
        if self._stored:
            stored_state.store(self.id, stored_state.StoredState(self.state, self.alarmed, self.save()))


def agent_name(agent: str | None) -> str | None:
    return storable(agent[:_LONGEST_AGENT_NAME]) if agent else None


def _read(message: Any) -> list[Message]:
    fields = message.model_dump() if hasattr(message, "model_dump") else message
    if not isinstance(fields, Mapping):
        raise TruerunError(f'A {type(message).__name__} is not a chat message. Pass a dict with "role" and "content".')
    try:
        return read_turns([dict(fields)])
    except SHAPE_ERRORS as error:
        raise TruerunError(f"This is not a chat message: {describe(error)}") from None
