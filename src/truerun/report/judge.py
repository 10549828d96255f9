"""The results of truerun.judges in a terminal."""

from truerun.report.judge_blocks import Findings, Headline, Table
from truerun.report.judge_content import blocks
from truerun.report.terminal import Terminal


def show(result: object, terminal: Terminal) -> None:
    for block in blocks(result):
        if isinstance(block, Headline) and block.verdict:
            terminal.verdict(block.verdict, block.text)
        elif isinstance(block, Headline):
            terminal.line(block.text, "bold")
        elif isinstance(block, Table) and block.rows:
            _table(block, terminal)
        elif isinstance(block, Findings) and block.findings:
            terminal.line()
            terminal.findings(block.findings)
        elif isinstance(block, str):
            terminal.line(block)


def _table(table: Table, terminal: Terminal) -> None:
    if table.brief == 0:
        terminal.line(f"{table.title}; --json and --html list them.", "dim")
        return
    if table.title:
        terminal.heading(table.title)
    else:
        terminal.line()
    rows = table.rows[: table.brief]
    terminal.table(table.headers, rows)
    if len(rows) < len(table.rows):
        terminal.line(f"{len(table.rows) - len(rows):,} more are in --json.", "dim")
    terminal.line()
