"""Reading the formats whose records name their trace: from one file, or from several that share a trace."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from truerun.errors import InputError
from truerun.formats.source import Source
from truerun.formats.traces.grouping import grouped, runs_of_traces
from truerun.formats.traces.spans import Span, Wanted
from truerun.model import Run


class TraceIndex(msgspec.Struct):
    """Whether a file has the root of each of its traces, and the trace of each of its runs, in order."""

    rooted: dict[str, bool] = {}
    runs: list[str] = []

    def add(self, trace_id: str, is_root: bool) -> bool:
        self.rooted[trace_id] = is_root or self.rooted.get(trace_id, False)
        return True


@dataclass(frozen=True)
class TraceReader:
    """`pieces` gives a file's wanted spans, or records with a `trace_id` and a `start` that `spans` makes them of."""

    pieces: Callable[[Source, Wanted], Iterator[Any]]
    spans: Callable[[Iterable[Any], Source], Iterable[Span]] = lambda pieces, _: pieces

    def __call__(self, source: Source, index: TraceIndex | None = None) -> Iterator[Run]:
        index = index or TraceIndex()
        traces = grouped(((piece.trace_id, piece.start, piece) for piece in self.pieces(source, index.add)), source)
        for trace_id, run in runs_of_traces(((key, self.spans(pieces, source)) for key, pieces in traces), source):
            index.runs.append(trace_id)
            yield run

    def survey(self, source: Source, index: TraceIndex) -> None:
        """Fill in `index.rooted` without building a span."""
        for _ in self.pieces(source, lambda trace_id, is_root: not index.add(trace_id, is_root)):
            pass


def runs_across(files: list[tuple[str, TraceReader]], trace_ids: Collection[str], source: Source) -> Iterator[Run]:
    """The runs of some traces, from all of their files. The files' own faults were reported when each was read."""
    readers = list(dict.fromkeys(reader for _, reader in files))

    def pieces() -> Iterator[tuple[str, int, Any]]:
        for path, reader in files:
            number = readers.index(reader)
            file = Source(path, source.options)
            file.consulted = source.consulted
            with suppress(InputError):
                for piece in reader.pieces(file, lambda trace_id, _: trace_id in trace_ids):
                    yield piece.trace_id, piece.start, (number, piece)

    def spans(numbered: Iterable[tuple[int, Any]]) -> Iterator[Span]:
        for number, own in groupby(numbered, key=itemgetter(0)):
            yield from readers[number].spans(map(itemgetter(1), own), source)

    traces = ((trace_id, spans(numbered)) for trace_id, numbered in grouped(pieces(), source))
    return (run for _, run in runs_of_traces(traces, source))
