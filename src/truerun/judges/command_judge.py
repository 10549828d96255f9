"""A judge that is a program."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from truerun.formats import native, values
from truerun.judges.graders import Grade, blind, grade_of, threshold_setting
from truerun.judges.identity import Identity, digest, file_digests
from truerun.model import Run

if TYPE_CHECKING:
    from truerun.trials.process import Finished

_STATED = re.compile(
    r"(?i)(?:verdict|result|grade|passed) ?[:=] *(?P<named>pass(?:ed)?|fail(?:ed)?|true|false|yes|no)\b.*"
    r"|(?:score|reward) ?[:=] *(?P<score>\S+)"
    r"|\[?(?P<opening>pass|fail|(?-i:PASSED|FAILED))(?:\]|:| [-—(])(?! *\d+\b).*"
)


class CommandJudge:
    """A program that gets one run as JSON on standard input.

    Its last line of output may be a verdict, a score or a JSON object. With no such line, status 0 passes
    and 1 fails. Any other status, a time-out or an uncaught exception is an error. A score of at least
    `threshold` passes. `timeout` is in seconds, for one run.
    """

    def __init__(
        self,
        command: Sequence[str] | str,
        *,
        name: str | None = None,
        threshold: float | None = None,
        timeout: float = 300,
        concurrency: int = 4,
    ) -> None:
        from truerun.trials import command_line

        words = command_line.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
        self._command = command_line.anchored(words)
        self._threshold, self._timeout, self._concurrency = threshold, timeout, concurrency
        files = _scripts(words)
        plain = [Path(words[0]).name, *(Path(word).name if word in files else word for word in words[1:])]
        self.identity = Identity(
            name=name or Path((files or words)[0]).stem,
            settings={"command": digest(plain)} | threshold_setting(threshold),
            files=file_digests(files),
        )

    def grade(self, runs: Iterable[Run], *, attempt: int = 0) -> Iterator[Grade]:
        """One grade for each run, in order."""
        from truerun.trials.process import Child, Supervisor

        with ThreadPoolExecutor(self._concurrency) as pool, Supervisor() as supervisor:

            def one(run: Run) -> Grade:
                with Child(self._command, environment=dict(os.environ), supervisor=supervisor) as child:
                    return self._read(child.exchange(native.encode(blind(run)), self._timeout))

            remaining = iter(runs)
            while batch := list(islice(remaining, 8 * self._concurrency)):
                yield from pool.map(one, batch)

    def _read(self, finished: "Finished") -> Grade:
        from truerun.trials.replies import from_process

        reply = from_process(finished, self._timeout)
        if reply.error:
            return Grade(error=reply.error)
        printed = finished.stdout.decode("utf-8-sig", errors="replace").strip()
        last = printed.rpartition("\n")[2].strip()
        if last.endswith("}") and not last.startswith("{") and (opening := f"\n{printed}".rfind("\n{")) >= 0:
            last = printed[opening:]  # an object over several lines
        try:
            said = msgspec.json.decode(last)
        except (ValueError, RecursionError):
            if last.startswith("{"):
                return Grade(error="The judge's last line is not valid JSON.")
            said = last if last and values.known_outcome(last) else _stated(last, reply.passed)
        grade = grade_of(said, self._threshold)
        if not reply.passed and not grade.error:
            grade.passed = False
        return grade


def _scripts(words: list[str]) -> list[str]:
    """The files that a command names. An interpreter is no part of the judge, but a script of this project is."""
    files = [word for word in words[1:] if os.path.isfile(word)]  # noqa: PTH113 (pathlib raises on a long word)
    program = Path(words[0])
    return files or ([words[0]] if program.is_file() and not program.is_absolute() else [])


def _stated(line: str, by_status: bool | None) -> dict[str, object]:
    """A script that prints "FAIL: no tests" or "Score: 0.2" seldom sets its status too."""
    if match := _STATED.fullmatch(line):
        key = "score" if match["score"] else "passed"
        return {key: match["score"] or match["named"] or match["opening"], "reason": line}
    return {"passed": by_status, "reason": line or None}
