"""From a shell script to the simple commands that it would run. Nothing is executed."""

from __future__ import annotations

from truerun.actions.shell_command import Command, Script, TooComplexError
from truerun.actions.shell_walk import Walk
from truerun.actions.shell_words import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

__all__ = ["UNKNOWN", "Command", "Script", "parse", "simple_commands"]

LONGEST_SCRIPT = 1_000_000


def simple_commands(script: str) -> list[Command]:
    """Every command that may run, in order, with wrappers and assignments peeled off.

    Both arms of a branch count. Quoted text is a command only where a shell is handed it.
    """
    return parse(script).commands


def parse(script: str, *, read_file: Callable[[str], str | None] | None = None, seconds: float = 2.0) -> Script:
    """The commands, and what kept any from being seen. `read_file` gives the text of a script that is called."""
    walk = Walk(read_file, seconds)
    try:
        if len(script) > LONGEST_SCRIPT:
            raise TooComplexError(f"it is longer than {LONGEST_SCRIPT:,} characters")
        walk.script(script)
    except TooComplexError as error:
        walk.result.gave_up = str(error)
    except RecursionError:
        walk.result.gave_up = "it is nested too deeply"
    return walk.result
