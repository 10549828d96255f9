"""Ways in which two short replies on one subject, in nearly the same words, still say different things."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from truerun.similarity import Similarity
from truerun.text import claims

_SYNONYMS = 0.53
_UNITS = {
    "dollar": r"\$|usd|dollars?",
    "euro": r"€|eur|euros?",
    "pound": r"£|gbp|pounds?|lbs?",
    "yen": r"¥|jpy|yen",
    "percent": r"%|per ?cent",
    "am": r"a\.?m",
    "pm": r"p\.?m",
    "second": r"sec(?:ond)?s?",
    "minute": r"min(?:ute)?s?",
    "hour": r"hours?|hrs?",
    "kilogram": r"kg|kilo(?:gram)?s?",
    "kilometre": r"km|kilomet(?:re|er)s?",
    "celsius": r"°c|celsius",
    "fahrenheit": r"°f|fahrenheit",
} | {unit: f"{unit}s?" for unit in ("day", "week", "month", "year", "mile", "cent", "kb", "mb", "gb", "tb")}
_AMOUNT = re.compile(r"([$€£¥]?)(\d+(?:[.,]\d+)*)(?::00)?[ -]?(?:business |working |degrees )?(%|°?[a-z]+(?:\.m)?)?")
_CONCLUSION = re.compile(r"\b(?:answer|result|total)(?: is|:| =)[ *:$]*(-?\w[\w.,-]*)")
_DONE = re.compile(r"(?:\b(?:have|has|was|were|i)|'ve)(?: been| now| just| already| successfully)* (\w+ed|sent|paid)\b")
_PROMISED = re.compile(r"(?:\bwill|'ll|\bgoing to|\babout to)(?: be| now| soon)* (\w+)")
_DENIED = re.compile(r"(?:\bnot|n't|\bcannot|\bnever)(?: be| been| able to)? (\w+)")
_UNORDERED = {"and", "or", "is", "are", "was", "were", "s", "with", "equals", "plus"}
# Words that may stand for any thing, and so rival none.
_GENERAL = re.compile(
    r"(?:issue|problem|thing|item|product|request|update|change|message|detail|number|id|task|step|way|one|result)s?"
    r"|information|help|assistance|time|moment|today|soon|\w+(?:ly|ed)|\d.*"
)
_OPENS_A_THING = {"a", "an", "the", "your", "to", "from", "in", "on", "by", "via", "at", "into", "about", "with", "use"}


def contrast(first: str, second: str, similarity: Similarity) -> bool:
    first, second = first.casefold(), second.casefold()
    ours, theirs = claims.words(first), claims.words(second)
    return (
        _other_unit(first, second)
        or _other_conclusion(first, second)
        or _swapped_roles(ours, theirs)
        or any(_only_promised(*pair) or _undone_by_prefix(*pair) for pair in ((first, second), (second, first)))
        or _denies_something_else(first, second)
        or _all_against_some(ours, theirs)
        or any(similarity(*rivals) < _SYNONYMS for rivals in _rival_things(ours, theirs))
    )


def _all_against_some(ours: list[str], theirs: list[str]) -> bool:
    mine, yours = ({"all", "some"}.intersection(words) for words in (ours, theirs))
    return len(mine) == len(yours) == 1 and mine != yours


def _other_conclusion(first: str, second: str) -> bool:
    ours, theirs = (claims.figures(" ".join(_CONCLUSION.findall(text)[-1:])) for text in (first, second))
    return bool(ours and theirs and ours != theirs)


def _other_unit(first: str, second: str) -> bool:
    ours, theirs = _units(first), _units(second)
    return any(ours[amount].isdisjoint(theirs[amount]) for amount in ours.keys() & theirs.keys())


def _units(text: str) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for sign, amount, word in _AMOUNT.findall(text):
        for unit, spellings in _UNITS.items():
            if re.fullmatch(spellings, sign or word):
                found.setdefault(amount, set()).add(unit)
    return found


def _swapped_roles(ours: list[str], theirs: list[str]) -> bool:
    """Whether two words traded places across something that orders them, as in "from A to B"."""
    if len(ours) != len(theirs) or sorted(ours) != sorted(theirs):
        return False
    places = [place for place in range(len(ours)) if ours[place] != theirs[place]]
    if len(places) != 2 or not all(claims.content_words(ours[place]) for place in places):
        return False
    return bool(set(ours[places[0] + 1 : places[1]]) - _UNORDERED - {"the", "a"})


def _only_promised(done: str, promised: str) -> bool:
    def verbs(pattern: re.Pattern[str], text: str) -> set[str]:
        return claims.content_words(" ".join(pattern.findall(text)))

    return not _DONE.search(promised) and bool(verbs(_DONE, done) & verbs(_PROMISED, promised) - verbs(_PROMISED, done))


def _undone_by_prefix(plain: str, other: str) -> bool:
    """As "refundable" and "non-refundable". With "not" on either side they may well agree."""
    roots = set(re.findall(r"\b(?:non-?|un|in|im|dis)(\w{4,}(?:ble|ed|ent|ive|ete|ure|al))\b", other))
    unmatched = (roots & set(re.findall(r"[\w-]+", plain))) - set(re.findall(r"[\w-]+", other))
    return bool(unmatched) and not claims.is_negative(plain)


def _denies_something_else(first: str, second: str) -> bool:
    """Whether each denies what the other says without denying it."""
    ours, theirs = (claims.content_words(" ".join(_DENIED.findall(text))) for text in (first, second))
    return bool((ours - theirs) & claims.content_words(second) and (theirs - ours) & claims.content_words(first))


def _rival_things(ours: list[str], theirs: list[str]) -> Iterator[tuple[str, str]]:
    """Short phrases that fill the same place, after "the" or "to", in replies that are otherwise much the same."""
    own, other = claims.content_words(" ".join(ours)), claims.content_words(" ".join(theirs))
    for kind, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        if kind != "replace" or not start or ours[start - 1] not in _OPENS_A_THING:
            continue
        phrases = " ".join(ours[start:end]), " ".join(theirs[other_start:other_end])
        mine, yours = map(claims.content_words, phrases)
        brief = 0 < len(mine) <= 2 and 0 < len(yours) <= 2 and len((own - mine) ^ (other - yours)) <= 1
        general = any(_GENERAL.fullmatch(word) for phrase in phrases for word in phrase.split())
        if brief and not general and not (mine & other or yours & own):
            yield phrases
