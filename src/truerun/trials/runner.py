"""`repeat`: every task k times, in parallel, resuming where an earlier call stopped."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path
from typing import get_args

import msgspec

from truerun.errors import TruerunError
from truerun.model import Run
from truerun.settings import suggest
from truerun.text.escaping import counted
from truerun.trials import agents, resume
from truerun.trials.agents import Agent
from truerun.trials.journal import open_journal
from truerun.trials.pool import Pool
from truerun.trials.process import Supervisor
from truerun.trials.resume import Redo
from truerun.trials.tasks import TaskList, read_tasks
from truerun.trials.trial import Conditions

DEFAULT_JOBS = 4


class Trials(msgspec.Struct, kw_only=True):
    """`runs` holds k runs for each task, in the tasks' order. `resumed` of them were already in the file."""

    runs: list[Run]
    resumed: int


def repeat(
    agent: Agent,
    tasks: TaskList,
    *,
    k: int,
    output: str | os.PathLike[str] | None = None,
    grader: Agent | None = None,
    timeout: float | None = None,
    jobs: int = DEFAULT_JOBS,
    model: str | None = None,
    redo: Collection[Redo] = (),
    keep_folders: str | os.PathLike[str] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    in_process: bool = False,
    progress: Callable[[float, float | None], None] = lambda done, total: None,
    notify: Callable[[str], None] = lambda note: None,
) -> Trials:
    """Run `agent` k times on each of `tasks`: a file, or records that each have a "task".

    `agent` and `grader` are each a function (sync or async), "module:function", or a command.
    A function is called as `agent(task)` or `grader(task, run)`, where `task` is the record with its
    "trial", from 0. It returns a bool, a score from 0 to 1, a Run or a dict like one; an agent may
    also return its messages or its answer, and leave the verdict to the grader. A command reads the
    record as JSON, and ends with status 0 to pass or 1 to fail. A crash, an uncaught exception
    included, is an errored run.

    Each trial runs in an empty folder (or in `cwd`), which is removed unless `keep_folders` says where
    to make them. Functions run in worker processes, so `timeout` (seconds, for the agent and again for
    the grader) ends all that they started. With `in_process` they run in this process's threads and
    folder instead, and one that overruns is only abandoned.

    With `output`, each run is appended to that file as it ends, and trials already there are not run
    again unless `redo` says so. `model` labels the runs; one file can hold several labels.
    `progress` is given (done, total), and `notify` sentences for the user, both in the calling thread.
    """
    redo = [redo] if isinstance(redo, str) else redo  # type: ignore[list-item]
    _check_options(k, jobs, timeout, redo, cwd)
    listed = read_tasks(tasks, model)
    roles = [agents.prepare(each, in_process=in_process) for each in (agent, grader) if each is not None]
    digest = hashlib.sha256(ascii([role.name for role in roles]).encode()).hexdigest()[:16]
    wanted = [(task.model, task.name, trial) for task in listed for trial in range(k)]

    with ExitStack() as stack:
        journal = stack.enter_context(open_journal(output)) if output is not None else None
        stored = journal.load() if journal else []
        runs = resume.still_valid(stored, listed, k, digest, redo, str(output), notify)
        superseded = len(runs) < len(stored)
        # Round by round, so that a run that stops early has covered the tasks evenly.
        pending = [(task, n) for n in range(k) for task in listed if (task.model, task.name, n) not in runs]
        resumed = len(wanted) - len(pending)

        def store(run: Run) -> None:
            nonlocal superseded
            if journal and superseded:  # only now, so that an agent that cannot start costs no old run
                journal.replace(runs.values())
                superseded = False
            if journal:
                journal.append(run)
            runs[resume.key_of(run)] = run

        if pending:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="truerun-", ignore_cleanup_errors=True))
            conditions = Conditions(
                agent_digest=digest,
                timeout=timeout,
                scratch=scratch,
                folders=str(Path(scratch if keep_folders is None else keep_folders).resolve()),
                keep_folders=keep_folders is not None,
                project=str(Path.cwd()),
                cwd=None if cwd is None else str(Path(cwd).resolve()),
            )
            with Supervisor(scratch) as supervisor:
                pool = Pool(pending, roles, conditions, supervisor, store)
                pool.run(jobs, lambda done: progress(resumed + done, len(wanted)), notify)

        ours = [runs[key] for key in wanted]
        renamed = resume.name_missing_models(ours)
        if journal and (renamed or pending):
            others = runs.keys() - wanted
            journal.replace([*(run for key, run in runs.items() if key in others), *ours])
    if mixed := _tasks_with_mixed_models(ours):
        notify(f"The trials of {counted(mixed, 'task')} name different models. --model NAME counts them together.")
    return Trials(runs=ours, resumed=resumed)


def _check_options(
    k: int, jobs: int, timeout: float | None, redo: Collection[str], cwd: str | os.PathLike[str] | None
) -> None:
    if os.environ.get(agents.LOADING):
        raise TruerunError('its module calls repeat() when imported. Put that call under `if __name__ == "__main__":`.')
    for name, value in (("k", k), ("jobs", jobs)):
        if not isinstance(value, int) or value < 1:
            raise TruerunError(f"{name} is {value!r}. Use a whole number of 1 or more.")
    if timeout is not None and not timeout > 0:
        raise TruerunError(f"The time-out is {timeout!r}. Use a number of seconds above 0.")
    for word in redo:
        if word not in get_args(Redo):
            raise TruerunError(f'Cannot redo "{word}". {suggest(word, get_args(Redo))}')
    if cwd is not None and not Path(cwd).is_dir():
        raise TruerunError(f"{cwd} is not a folder to run in.")


def _tasks_with_mixed_models(runs: list[Run]) -> int:
    models: dict[tuple[str | None, str | None], set[str | None]] = {}
    for run in runs:
        models.setdefault(resume.key_of(run)[:2], set()).add(run.model)
    return sum(len(names) > 1 for names in models.values())
