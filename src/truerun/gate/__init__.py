"""The action gate: nothing expensive or irreversible runs unchecked.

Names load on first use, because a hook imports this package for every tool call.
"""

from truerun.lazy import on_first_use

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.gate.core import Gate
    from truerun.gate.decision import CallRefusedError, Decision
    from truerun.gate.replaying import Replay, replay

_HOMES = {
    "CallRefusedError": "decision",
    "Decision": "decision",
    "Gate": "core",
    "Replay": "replaying",
    "replay": "replaying",
}
__all__ = ["CallRefusedError", "Decision", "Gate", "Replay", "replay"]
__getattr__ = on_first_use(__name__, _HOMES)
