"""A user's table or JSON Lines file, column by column."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeVar
from unicodedata import normalize

from truerun.errors import InputError
from truerun.formats import Source, storage, values
from truerun.formats.fields import simplified
from truerun.formats.tables import read_table
from truerun.settings import suggest

Value = TypeVar("Value")


class Sheet:
    """The rows under the header that holds most of `expected`. A row that cannot be read is an error."""

    def __init__(self, path: str | os.PathLike[str], expected: Iterable[str]) -> None:
        self.path = os.fspath(path)
        if not storage.is_file(self.path):
            raise InputError(self.path, "no such file. Name one table.")
        source = Source(self.path)
        self.places: list[str] = []
        self._rows: list[dict[str, Any]] = []
        if source.first:
            for record in source.records():
                if not isinstance(record.value, dict):
                    raise InputError(self.path, "expected a JSON object.", f"line {record.line}")
                self.places.append(f"line {record.line}")
                self._rows.append(record.value)
            self.columns = tuple({key: None for row in self._rows for key in row})
        else:
            self._read_table(source, {simplified(name) for name in expected})
        if source.problems:
            raise source.problems[0]
        if not self._rows:
            raise InputError(self.path, "no rows under the header.")

    def _read_table(self, source: Source, expected: set[str]) -> None:
        for least in (2, 1, 0):
            table = read_table(source, lambda names, n=least: len(expected & set(map(simplified, names))) >= n)  # type: ignore[misc]
            if table is not None:
                self.columns = table.columns
                for row in table.rows:
                    self.places.append(row.place)
                    self._rows.append(row.cells)
                return
        raise InputError(self.path, "this is not a table with a header. Use CSV, xlsx, Parquet or JSON Lines.")

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, *spellings: str) -> str | None:
        """The column with the first of these names, exactly or else without case and punctuation."""
        for name in spellings:
            if name in self.columns:
                return name
            alike = [column for column in self.columns if simplified(column) == simplified(name)]
            if len(alike) == 1:
                return alike[0]
        return None

    def require(self, name: str) -> str:
        if (column := self.find(name)) is None:
            raise InputError(self.path, f'no column "{name}". {suggest(name, self.columns)}')
        return column

    def matching(self, names: Iterable[str], *, besides: Collection[str | None]) -> list[str]:
        """The columns of these names, each once. A name with a * is a glob over all but `besides`."""
        found = []
        for name in names:
            is_glob = "*" in name and name not in self.columns
            matches = [each for each in self.columns if is_glob and each not in besides and fnmatchcase(each, name)]
            found += matches or [self.require(name)]
        return list(dict.fromkeys(found))

    def cells(self, column: str) -> list[Any]:
        return [row.get(column) for row in self._rows]

    def parsed(self, column: str | None, parse: Callable[[Any, str], Value | None]) -> list[Value | None]:
        """Each cell through one of formats.values' functions. No column gives None for each row."""
        if column is None:
            return [None] * len(self)
        parsed = []
        for place, row in zip(self.places, self._rows, strict=True):
            try:
                parsed.append(parse(row.get(column), column))
            except ValueError as error:
                raise InputError(self.path, str(error), place) from None
        return parsed

    def names(self, column: str | None) -> list[str | None]:
        return [name and normalize("NFKC", name) for name in self.parsed(column, values.name)]

    def filled_names(self, column: str) -> list[str]:
        names = self.names(column)
        if None in names:
            raise self.fault(names.index(None), f'"{column}" is empty.')
        return [str(name) for name in names]

    def actors(self, column: str) -> list[str]:
        """Names of judges, authors or reviewers. Those that differ in case or a last full stop get one spelling."""
        first: dict[str, str] = {}
        return [first.setdefault(name.casefold().rstrip("."), name) for name in self.filled_names(column)]

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(self.path, cause, self.places[row])


class RoleSheet(Sheet):
    """A sheet whose columns play roles. `roles` gives the usual names for each, and `renamed` the user's own."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        roles: Mapping[str, Sequence[str]],
        renamed: Mapping[str, str],
        *,
        others: Sequence[str] = (),
    ) -> None:
        for role in renamed:
            if role not in roles:
                raise InputError("--column", f'"{role}" is not a column that truerun uses here. {suggest(role, roles)}')
        usual = {role: names for role, names in roles.items() if role not in renamed}
        super().__init__(path, [*others, *renamed.values(), *(name for names in usual.values() for name in names)])
        chosen = {role: self.require(name) for role, name in renamed.items()}
        found = {role: self.find(*names) for role, names in usual.items()}
        # A column that the user named serves no other role.
        self._playing = {role: name for role, name in found.items() if name and name not in chosen.values()} | chosen

    def optional(self, role: str) -> str | None:
        return self._playing.get(role)

    def needed(self, role: str) -> str:
        if role not in self._playing:
            among = ", ".join(self.columns[:30])
            raise InputError(self.path, f'no column "{role}" among {among}. Use --column {role}=NAME.')
        return self._playing[role]
