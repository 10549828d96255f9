"""A guideline, where it came from, and what its trials showed."""

import hashlib
from typing import Literal

import msgspec

from truerun.model import Estimate, Verdict
from truerun.text.escaping import one_line
from truerun.text.secrets import mask_secrets

Status = Literal["candidate", "active", "retired"]


class Origin(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The decision that a guideline was drawn from, and the model that wrote it. `request` opens the task."""

    kind: Literal["flat-step", "fork"]
    task: str | None = None
    run: str
    step: int
    request: str = ""
    choices: tuple[str, ...] = ()
    written_by: str = ""

    @property
    def decision(self) -> tuple[object, ...]:
        """Equal for two origins that cite the same decision, whichever model wrote from it."""
        return self.kind, self.run, self.step, self.choices


class Figures(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """One measure without and with the guideline, and its change, paired by task."""

    before: Estimate
    after: Estimate
    change: Estimate


class Effect(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """What a guideline did on some tasks. `better` and `worse` count those whose Pass^k rose and fell."""

    tasks: int
    pass_hat_k: Figures
    mean_at_k: Figures
    better: int
    worse: int
    errored_runs: int = 0


class Trial(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """What one trial showed. An effect is None where there were no such tasks.

    `wording` is the digest of the text that was tried, and `together_with` the ids that were tried with it.
    """

    date: str
    verdict: Verdict
    reason: str
    k: int
    margin: float
    wording: str
    together_with: tuple[str, ...] = ()
    overall: Effect
    same_tasks: Effect | None = None
    similar_tasks: Effect | None = None


class Guideline(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Advice for one kind of moment. Only an active one reaches an agent, outside its own trial.

    `conflicts_with` holds the ids of guidelines that contradict it. `trials` are in the order in which they ran.
    """

    id: str
    status: Status
    when: str
    do: str
    note: str = ""
    conflicts_with: list[str] = []
    origins: list[Origin] = []
    trials: list[Trial] = []

    @property
    def text(self) -> str:
        """One printable line, with secrets masked."""
        return one_line(mask_secrets(f"When {self.when.rstrip(' .,:')}: {self.do.rstrip(' .')}."), 2000)

    @property
    def wording(self) -> str:
        """A digest of `text`, by which a trial says what it tried."""
        return hashlib.sha256(self.text.encode()).hexdigest()[:8]

    @property
    def proven(self) -> bool:
        """Whether the latest trial that settled anything about this very wording was passed."""
        settled = [t.verdict for t in self.trials if t.wording == self.wording and t.verdict != Verdict.INCONCLUSIVE]
        return settled[-1:] == [Verdict.PASS]


class TrialOutcome(msgspec.Struct, kw_only=True):
    """One guideline's trial, and its `status` after it. `runs_without` and `runs_with` are files of runs."""

    id: str
    text: str
    status: Status
    trial: Trial
    runs_without: str
    runs_with: str
