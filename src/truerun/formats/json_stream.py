"""JSON values from a stream, one at a time, each with its line."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

import msgspec

from truerun.formats import limits

_decode = msgspec.json.Decoder().decode
_raw_decode = json.JSONDecoder().raw_decode
_SPACE = re.compile(r"\s*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_UNFINISHED_WORD = re.compile(r"[\w.+\\-]{0,12}\Z")
_NOT_UTF_8 = "this is not UTF-8 text. Save the file as UTF-8."
_CHUNK = 1 << 18


class Record(NamedTuple):
    """A JSON value. `array` numbers the top-level array that it is an element of, if any."""

    value: Any
    line: int
    array: int | None = None


class JsonFault(ValueError):
    """`is_cut_off` says that more text could have made it valid."""

    def __init__(self, cause: str, line: int = 1, *, is_cut_off: bool = False) -> None:
        super().__init__(cause)
        self.line, self.is_cut_off = line, is_cut_off


def loads(data: bytes | str) -> Any:
    """One JSON value. Accepts what Python programs write though JSON forbids it: NaN, half a surrogate pair."""
    try:
        try:
            return _decode(data)
        except (msgspec.DecodeError, UnicodeEncodeError):
            return _whole_characters(json.loads(data))
    except json.JSONDecodeError as error:
        raise JsonFault(_describe(error), error.lineno, is_cut_off=_ends_early(error)) from None
    except UnicodeDecodeError as error:
        raise JsonFault(_NOT_UTF_8, is_cut_off=error.end == len(error.object)) from None
    except RecursionError:
        raise JsonFault(limits.TOO_DEEP) from None
    except ValueError:
        raise JsonFault("a number has thousands of digits.") from None


def line_records(lines: Iterable[tuple[int, bytes]], on_fault: Callable[[JsonFault], None]) -> Iterator[Record]:
    """The values of JSON Lines. A bad line goes to `on_fault`, and the rest are still read."""
    for number, line in lines:
        if len(line) > limits.MAX_RECORD_BYTES:
            raise JsonFault(limits.too_large("this line", limits.MAX_RECORD_BYTES), number)
        if line.isspace():
            continue
        try:
            value = loads(line)
        except JsonFault as fault:
            half_written = fault.is_cut_off and not line.endswith(b"\n")
            cause = "the last line is cut off; the file may still be being written." if half_written else fault
            on_fault(JsonFault(str(cause), number))
            continue
        if isinstance(value, list):
            yield from (Record(element, number, number) for element in value)
        else:
            yield Record(value, number)


def document_records(text: IO[str]) -> Iterator[Record]:
    """The values of one or more JSON documents. Top-level arrays stream element by element."""
    window = _Window(text)
    arrays = 0
    while opening := window.peek():
        if opening != "[":
            yield window.record(None)
            continue
        arrays += 1
        window.skip()
        while window.peek() != "]":
            yield window.record(arrays)
            if (following := window.peek()) == ",":
                window.skip()
            elif following != "]":
                cause = "expected ',' or ']'" if following else "the file ends early"
                raise JsonFault(f"not valid JSON: {cause}.", window.line)
        window.skip()


class _Window:
    """The unread text near the reading position."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._buffer = ""
        self._position = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._buffer) or not self._grow():
                return self._buffer[self._position : self._position + 1]

    def skip(self) -> None:
        self._position += 1

    def record(self, array: int | None) -> Record:
        while True:
            try:
                value, end = _raw_decode(self._buffer, self._position)
                if end == len(self._buffer) and self._grow():  # a number may go on
                    continue
                if _SURROGATE_ESCAPE.search(self._buffer, self._position, end):
                    value = _whole_characters(value)
            except json.JSONDecodeError as error:
                line = self.line + self._buffer.count("\n", self._position, error.pos)
                if not (_ends_early(error) and self._grow()):
                    raise JsonFault(_describe(error), line) from None
            except RecursionError:
                raise JsonFault(limits.TOO_DEEP, self.line) from None
            else:
                record = Record(value, self.line, array)
                self._advance(end)
                return record

    def _advance(self, end: int) -> None:
        self.line += self._buffer.count("\n", self._position, end)
        self._position = end

    def _grow(self) -> bool:
        held = len(self._buffer) - self._position
        if held > limits.MAX_RECORD_BYTES:
            raise JsonFault(limits.too_large("this record", limits.MAX_RECORD_BYTES), self.line)
        try:
            more = self._text.read(max(_CHUNK, min(3 * held, limits.MAX_RECORD_BYTES + 1 - held)))
        except UnicodeDecodeError as error:
            line = self.line + self._buffer.count("\n", self._position) + error.object.count(b"\n", 0, error.start)
            raise JsonFault(_NOT_UTF_8, line) from None
        if more:
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)


def _ends_early(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated string") or bool(_UNFINISHED_WORD.match(error.doc, error.pos))


def _describe(error: json.JSONDecodeError) -> str:
    what = error.msg.removesuffix(" at").removesuffix(" starting")
    near = error.doc[error.pos : error.pos + 20].split("\n")[0].strip()
    return f"not valid JSON: {what[0].lower()}{what[1:]} " + (f"at `{near}`." if near else "where it ends.")


def _whole_characters(value: Any) -> Any:
    """`value` with half surrogate pairs replaced, since they can be neither printed nor stored."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
