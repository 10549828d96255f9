"""The pieces of every terminal report. Text passed to them is never read as markup or escapes."""

import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from truerun.model import Estimate, Evidence, Finding, Verdict
from truerun.text.escaping import displayable, one_line

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "high": "red", "medium": "yellow"}


class Terminal:
    def __init__(self, console: Console | None = None, *, show_secrets: bool = False) -> None:
        self.console = console or Console(highlight=False)
        if console is None and not self.console.is_terminal:
            self.console.width = max(self.console.width, 200)
        self._show_secrets = show_secrets

    def text(self, text: str, style: str = "") -> Text:
        return Text(displayable(text, show_secrets=self._show_secrets), style)

    def line(self, text: str = "", style: str = "", *, indent: int = 0) -> None:
        content = self.text(text, style)
        if indent and self.console.is_terminal:
            self.console.print(Padding(content, (0, 0, 0, indent), expand=False))
        else:
            content.plain = textwrap.indent(content.plain, " " * indent)
            self.console.print(content, soft_wrap=not self.console.is_terminal)

    def heading(self, text: str) -> None:
        self.line()
        self.line(text, "bold")

    def verdict(self, verdict: Verdict, reason: str) -> None:
        label = Text(f" {verdict.upper()} ", f"bold reverse {_COLOURS[verdict]}")
        self.console.print(label, self.text(reason), soft_wrap=not self.console.is_terminal)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """None shows as "n/a", an Estimate with its interval, a whole number with separators."""
        body = list(rows)
        table = self._table(headers, body, stacked=False)
        if self.console.measure(table, options=self.console.options.update_width(10_000)).maximum > self.console.width:
            table = self._table(headers, body, stacked=True)
        self.console.print(table)

    def _table(self, headers: Sequence[str], rows: Sequence[Sequence[object]], *, stacked: bool) -> Table:
        """For a narrow screen, `stacked` puts a shorter interval under each figure. Numbers never wrap."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, header in enumerate(headers):
            numeric = any(isinstance(value, Estimate | int) for row in rows for value in row[index : index + 1])
            table.add_column(self.text(header), overflow="fold", no_wrap=numeric)
        for row in rows:
            table.add_row(*(self._cell(value, stacked) for value in row))
        return table

    def findings(self, findings: Sequence[Finding], *, next_steps: bool = True) -> None:
        for finding in findings:
            body = Text.assemble(
                self.text(finding.kind + " (known)" * finding.known, "bold"), "  ", self._one_line(finding.message)
            )
            if finding.evidence:
                body.append(self._one_line(f" See {cite(finding.evidence[: 3 if next_steps else 1])}.", "dim"))
            self._hanging(Text(f"{finding.severity:<6}", _COLOURS.get(finding.severity, "dim")), body)
            if next_steps:
                self._hanging(Text(" " * 6), self._one_line(f"Next: {finding.next_step}", "cyan"))

    def _hanging(self, label: Text, body: Text) -> None:
        """On a screen the body wraps beside its label; in a pipe it stays one line, for grep."""
        if self.console.is_terminal:
            grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
            grid.add_row(label, body)
            self.console.print(grid)
        else:
            self.console.print(label, body, soft_wrap=True)

    def _one_line(self, text: str, style: str = "") -> Text:
        return Text(self.text(text).plain.replace("\n", " "), style)

    def _cell(self, value: object, stacked: bool) -> Text:
        if isinstance(value, Text):
            return value
        if isinstance(value, Estimate):
            figure, interval = str(value).split(" ", 1)
            if stacked:
                interval = f"[{value.low:.2f},{value.high:.2f}]"
            return Text.assemble((figure, "bold"), "\n" if stacked else " ", (interval, "dim"))
        if isinstance(value, Verdict):
            return Text(value, _COLOURS[value])
        shown = "n/a" if value is None else f"{value:,}" if type(value) is int else str(value)
        return Text(one_line(self.text(shown).plain, 300))


def cite(evidence: Iterable[Evidence]) -> str:
    return ", ".join(f"{item.run} step {item.step}" if item.step else item.run for item in evidence)
