"""Options that the gate's commands have in common."""

import click

policy = click.option("--policy", metavar="FILE", help="Settings file.  [default: truerun.toml, if present]")
