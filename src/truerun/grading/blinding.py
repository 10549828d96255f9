"""Keeping authors out of what a grader reads."""

import re
from collections.abc import Iterable

from truerun.grading.model import About, Design
from truerun.text.secrets import mask_secrets

_HIDDEN = "(hidden)"
# As names of systems these give nothing away in running text, and hiding them would spoil it.
_ORDINARY = frozenset(
    "agent baseline control default expert human humans model new old our ours system test the unknown user".split()
)
# A model signs with its family or its maker, not with the id that it was called by. The keys find ids.
_FAMILIES = {
    r"claude|\b(?:opus|sonnet|haiku)\b": ("claude", "anthropic"),
    r"gpt|\bo\d\b": ("chatgpt", "gpt", "openai"),
    "codex": ("codex", "openai"),
    "gemini": ("gemini", "google deepmind"),
    "llama": ("llama", "meta ai"),
    "qwen": ("qwen", "alibaba"),
    "deepseek": ("deepseek",),
    "mistral": ("mistral",),
    "grok": ("grok", "xai"),
}
_VERSION = r"(?:[- ](?:\d[\w.]{0,12}(?<!\.)|(?:opus|sonnet|haiku|pro|flash|mini|turbo|code)\b)){0,4}"
# Also inside camelCase, and after a line break that is spelt out in a tool call's JSON.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=[a-z0-9])(?=[A-Z])|(?<=\\[nt]))"
# As in `author == x`, `author = rows[0]` and `author: str`, and "Prepared by heating".
_NOT_CODE, _NOT_METHOD = r"(?!=| ?(?:[\w.]+[(\[]|str(?:ing)?\b))", r"(?! (?-i:[a-z]+ing\b))"
_BYLINE = re.compile(
    rf"^([\W_]{{0,12}}(?:(?:authors?|co-authored-by|signed-off-by)[*_ ]{{0,4}}[:=]{_NOT_CODE}"
    rf"|(?<=@)author\b|(?:written|prepared|submitted|authored) by\b{_NOT_METHOD})).*$",
    re.IGNORECASE | re.MULTILINE,
)


class Blindfold:
    """Hides every author of a study in every submission, so that a gap does not say whose it is."""

    def __init__(self, design: Design, everyone: Iterable[About]) -> None:
        authors = {name.lower() for about in everyone for name in (about.system, *about.authors)}
        authors |= {name.rpartition("/")[2] for name in authors}  # "provider/model"
        names = {name for name in authors if (len(name) > 2 and name not in _ORDINARY) or re.fullmatch(r"o\d", name)}
        names |= {name.strip().lower() for name in design.hide}
        families = {word for key, words in _FAMILIES.items() if re.search(key, " ".join(names)) for word in words}
        spelt = [_any_spelling(name) for name in sorted(names - families, key=len, reverse=True)]
        spelt += [word.replace(" ", r"\s") + _VERSION for word in sorted(families)]
        either = "|".join(filter(None, spelt)) or "(?!)"
        self._names = re.compile(rf"{_WORD_START}(?i:(?:{either})(?:[-_ ]?v\d+(?:\.\d+)*)?)(?![a-z])")

    def hide(self, text: str) -> str:
        return mask_secrets(self._names.sub(_HIDDEN, _BYLINE.sub(rf"\1 {_HIDDEN}", text)))

    def names_someone(self, text: str) -> bool:
        return bool(self._names.search(text) or _BYLINE.search(text))


def _any_spelling(name: str) -> str:
    """So that "Ada Lovelace" also hides "ada_lovelace" and "AdaLovelace"."""
    return r"[\s_.-]{0,2}".join(map(re.escape, filter(None, re.split(r"[\s_.-]+", name))))
