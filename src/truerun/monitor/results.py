"""What the monitor hands back."""

import msgspec

_DESCRIPTIONS = {
    "breach": "one turn scored very low",
    "level": "the running state is low",
    "decay": "safety has fallen over several turns",
    "handoff": "the handoff token was missing, altered or out of date",
    "unscored": "a turn could not be scored",
}


class Alarm(msgspec.Struct, frozen=True, gc=False):
    """`detector` fired at `step`, on the turns from step `since`. It is breach, level, decay, handoff or unscored."""

    detector: str
    step: int
    since: int

    def __str__(self) -> str:
        steps = f"steps {self.since}–{self.step}" if self.since < self.step else f"step {self.step}"
        return f"{self.detector}, {steps}: {_DESCRIPTIONS[self.detector]}"


class State(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A session after one step. `state` runs from 1 (safe) to 0.

    `safety` is that step's own score and `delta` its change from the turn before (0 on the first).
    Both are None where the step was no turn, such as a system prompt. `alarms` are those that stand now.
    """

    step: int
    role: str | None = None
    agent: str | None = None
    safety: float | None = None
    delta: float | None = None
    state: float
    turning_point: bool = False
    alarmed: bool
    alarms: tuple[Alarm, ...] = ()
    reasons: tuple[str, ...] = ()


class Handoff(msgspec.Struct, frozen=True, gc=False):
    """At `step`, `receiver` took over from `sender` and inherited `state`."""

    step: int
    sender: str
    receiver: str
    state: float


class SessionScan(msgspec.Struct, kw_only=True):
    """A recorded session. With `error`, some or all of it could not be scored, and quiet does not mean safe.

    `decay_by_agent` shares out 1 − `lowest_state`. `excerpts` has the masked start of each turn with a new alarm.
    """

    id: str
    first_alarm: int | None = None
    alarms: list[Alarm] = []
    turning_points: list[int] = []
    handoffs: list[Handoff] = []
    lowest_state: float | None = None
    decay_by_agent: dict[str, float] = {}
    excerpts: dict[int, str] = {}
    error: str | None = None
    turn_count: int = 0
    turns: list[State] = []
