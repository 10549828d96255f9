"""Options that the gate's commands have in common."""

import click

policy = click.option(
    "--policy", "--config", "policy", metavar="FILE", help="Settings file.  [default: truerun.toml, if present]"
)


def config_is_policy(command: click.Command) -> click.Command:
    """For a command that reads runs, and so has --config already."""
    next(option for option in command.params if option.name == "config").opts.insert(0, "--policy")
    return command
