"""Values on their way into a column, and back."""

import re
from datetime import UTC, datetime

import msgspec

from truerun.errors import TruerunError
from truerun.text.escaping import one_line

LONGEST_NAME = 200


def checked_name(name: str, what: str) -> str:
    """One line of text that any database can hold and compare."""
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or re.search("[\x00-\x1f\x7f\ud800-\udfff]", name):
        raise TruerunError(f'{what} must be one line of 1 to {LONGEST_NAME} characters, not "{one_line(name, 40)}".')
    return name


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def checked_json(value: msgspec.Struct) -> str:
    """A struct checks its fields only when it is decoded, so one made in Python could be stored and never read."""
    what = type(value).__name__.lower()
    try:
        text = as_json(value)
        msgspec.json.decode(text, type=type(value))
    except UnicodeEncodeError:
        raise TruerunError(f"This {what} holds text that is not Unicode. Type it again as UTF-8.") from None
    except (msgspec.ValidationError, TypeError) as error:
        raise TruerunError(f"This {what} cannot be stored. {error}.".replace("$.", "")) from None
    return text


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds), UTC)
