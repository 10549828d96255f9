"""Users' text stays text in a terminal, a Markdown page and a spreadsheet."""

import re
from collections.abc import Iterable
from itertools import islice

from truerun.text.secrets import mask_secrets

# Controls, bidirectional overrides, lone surrogates and the non-characters that XML forbids.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    """`text` with control characters spelt out. Tabs and line breaks stay."""
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def displayable(text: str, *, show_secrets: bool = False) -> str:
    """`text` as a report shows it: printable, with secrets masked."""
    return printable(text if show_secrets else mask_secrets(text))


def one_line(text: str, width: int = 200) -> str:
    """`text` as one printable line of at most `width` characters."""
    line = printable(" ".join(text.split(maxsplit=width)[:width])[: width + 1])
    return line if len(line) <= width else line[: width - 1] + "…"


def markdown_text(text: str) -> str:
    """`text` on one line, with no markup, link, mention or issue reference left active."""
    line = re.sub(r"[\\`*_\[\]<>|~&$!#]", r"\\\g<0>", one_line(text, 2000))
    # GitHub links these after it has undone escapes; a word joiner stops that and cannot be seen.
    return re.sub(r"(?<![\w^])@(?=\w)|#(?=\d)|:(?=//)|\bwww(?=\.)", "\\g<0>&#8288;", line)


def spreadsheet_cell(text: str) -> str:
    """`text` so that a spreadsheet does not take it for a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 run" and "1,200 runs"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def first_few(names: Iterable[str]) -> str:
    """The first five, and a sign if there are more."""
    shown = list(islice(names, 6))
    return ", ".join(shown[:5]) + ", …" * (len(shown) > 5)
