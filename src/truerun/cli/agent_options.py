"""The options of every command that runs an agent."""

from collections.abc import Callable

import click

from truerun.cli import options
from truerun.trials.runner import DEFAULT_JOBS

# Whatever follows the agent's first word is its own.
CONTEXT = {"allow_interspersed_args": False}

_OPTIONS = (
    click.argument("agent", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED),
    click.option("--grader", metavar="COMMAND", help="A command in quotes, or MODULE:FUNCTION, to give the verdict."),
    click.option(
        "--timeout",
        metavar="SECONDS",
        type=click.FloatRange(min=0, min_open=True),
        help="End a trial's process tree after this long.  [default: none]",
    ),
    click.option(
        "-j",
        "--jobs",
        metavar="N",
        type=click.IntRange(min=1),
        default=DEFAULT_JOBS,
        show_default=True,
        help="Trials at a time.",
    ),
    click.option("--cwd", metavar="DIR", help="Run every trial here, as npm and make need, not in an empty folder."),
)


def running(command: Callable[..., None]) -> Callable[..., None]:
    """The command receives `agent`, `grader`, `timeout`, `jobs` and `cwd`, as `truerun.repeat` takes them."""
    return options.stacked(_OPTIONS, command)
