"""Where files overlap: one is part of another's run, or several hold spans of one trace."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from truerun.formats import storage
from truerun.formats.parts import FileReport, Part
from truerun.formats.traces.grouping import NOT_A_RUN

# An id that a user chose, such as "task-7", may stand for another trace in each file.
_GENERATED_ID = re.compile(r"[0-9a-f-]{16,}")


class Overlaps:
    """From the reports of files that were each read alone. `joins` are the parts that read shared traces whole."""

    def __init__(self, reports: Iterable[FileReport] = ()) -> None:
        reports = list(reports)
        self._absorbed = {path for report in reports for path in report.absorbed}
        self._shared = _shared_traces(report for report in reports if self.stands_alone(report.path))
        self.joins = _joins(self._shared)

    def stands_alone(self, path: str) -> bool:
        return not self._absorbed or storage.identity(path) not in self._absorbed

    def is_whole(self, report: FileReport, mark: int) -> bool:
        """Whether the run at a mark is more than a file's share of a trace."""
        return not (self._shared and report.traces.runs) or report.traces.runs[mark - 1] not in self._shared

    def discount(self, report: FileReport) -> None:
        """Take the shared traces out of a file's counts."""
        if shared := sum(trace_id in self._shared for trace_id in report.traces.rooted):
            runs = sum(trace_id in self._shared for trace_id in report.traces.runs)
            report.runs -= runs
            report.notes = dict(Counter(report.notes) - Counter({NOT_A_RUN: shared - runs}))


def _shared_traces(reports: Iterable[FileReport]) -> dict[str, list[str]]:
    """The files of each trace that lies in several. With a root in two, it is a copy or a namesake, and not split."""
    files: defaultdict[str, list[str]] = defaultdict(list)
    roots: Counter[str] = Counter()
    for report in reports:
        for trace_id, has_root in report.traces.rooted.items():
            files[trace_id].append(report.path)
            roots[trace_id] += has_root
    return {
        trace_id: paths
        for trace_id, paths in files.items()
        if len(paths) > 1 and roots[trace_id] < 2 and _GENERATED_ID.fullmatch(trace_id)
    }


def _joins(shared: dict[str, list[str]]) -> list[Part]:
    """One part for each set of files that traces link, so that no file is read more than once again."""
    linked: dict[str, list[str]] = {}
    for paths in shared.values():
        largest = max((linked.setdefault(path, [path]) for path in paths), key=len)
        for path in paths:
            if (other := linked[path]) is not largest:
                largest += other
                linked |= dict.fromkeys(other, largest)
    traces: defaultdict[str, list[str]] = defaultdict(list)
    for trace_id, paths in shared.items():
        traces[linked[paths[0]][0]].append(trace_id)
    groups = sorted((sorted(linked[path]), sorted(trace_ids)) for path, trace_ids in traces.items())
    return [Part(paths[0], named=False, files=tuple(paths), traces=tuple(trace_ids)) for paths, trace_ids in groups]
