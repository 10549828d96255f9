"""`--as NAME`, for commands that record who acted."""

import getpass

import click


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "an unnamed user"


acting = click.option("--as", "by", metavar="NAME", default=_login, help="Who does this.  [default: your login]")
