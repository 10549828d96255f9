"""truerun init"""

from pathlib import Path

import click

from truerun.checking.discovery import look_at, settings_text
from truerun.cli import output
from truerun.errors import InputError
from truerun.report.terminal import Terminal
from truerun.settings import DEFAULT_FILE
from truerun.text.escaping import counted, first_few
from truerun.text.whole_file import write_whole


@click.command("init")
@click.argument("project", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@click.option("--force", is_flag=True, help="Replace an existing truerun.toml.")
def command(project: Path, force: bool) -> None:
    """Look for recorded runs, rules and anchors in a project, and write a short truerun.toml.

    \b
    Example:
      truerun init && truerun check
    """
    target = project / DEFAULT_FILE
    if target.exists() and not force:
        raise InputError(target, "this file exists already. Edit it, or replace it with --force.")
    with output.progress("Looking"):
        found = look_at(project)
    write_whole(target, text := settings_text(found))
    terminal = Terminal()
    terminal.line(f"Wrote {target}:", "bold")
    terminal.line(text, indent=2)
    for remark, files in (
        ("Left out, as they look like unit tests or training data: {}.", found.set_aside),
        ("Not read as runs: {}. `truerun runs FILE` says what a table lacks.", [] if found.paths else found.tables),
    ):
        if files:
            terminal.line(remark.format(first_few(files)), "dim")
    if found.paths:
        formats = ", ".join(f"{name} ({counted(files, 'file')})" for name, files in found.formats.most_common())
        terminal.line(f"Found runs: {formats}. Next: truerun check --html report.html")
    else:
        terminal.line("Found no recorded runs. Set paths, or record some with `truerun repeat`.")
