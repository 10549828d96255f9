"""The active guidelines in a file that agents read by themselves, such as AGENTS.md."""

import math
import os

from truerun.guidelines.library import Library
from truerun.guidelines.retrieval import Selection, fit
from truerun.text.marked_block import inline_markdown, replace_block


def export(library: Library, path: str | os.PathLike[str] = "AGENTS.md", *, budget: int | None = None) -> Selection:
    """Write the active guidelines into truerun's block in `path`, and change nothing else there.

    `budget` is in tokens, for them all together; proven ones go first.
    """
    ranked = sorted(library.active, key=lambda guideline: not guideline.proven)
    selection = fit(library, ranked, math.inf if budget is None else budget)
    items = [f"- {inline_markdown(library[id].text)}" for id in selection.ids]
    replace_block(path, "guidelines", "\n".join(["## Guidelines from earlier runs", "", *items]) if items else "")
    return selection
