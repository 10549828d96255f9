"""Whether a shell command or an SQL statement changes state. None means that it cannot be told."""

import re
import shlex
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

_READERS = frozenset(
    "[ [[ : ag awk basename cat cd cksum cmp column comm cut date df diff dig dirname du echo egrep env expr false "
    "fd fgrep file find fold free grep head hexdump hostname id jq less ls lsof man md5sum more nl od paste "
    "printenv printf ps pwd read readlink realpath rev rg sed seq sha1sum sha256sum sleep sort stat strings tac "
    "tail test tr tree true type uname uniq uptime wc whereis which whoami xxd zcat zgrep".split()
)
_WRITERS = frozenset(
    "apply_patch chgrp chmod chown cp dd gunzip gzip install kill killall ln mkdir mount mv patch pkill rename rm "
    "rmdir rsync scp shred tee touch truncate unlink unzip useradd zip".split()
)
_WRITING_FLAGS = {"sed": ("-i", "--in-place"), "find": ("-delete",), "sort": ("-o",), "awk": ("-i",)}
_HAVE_VERBS = frozenset(
    "apt apt-get aws az brew cargo docker gcloud gh git helm kubectl npm pip pip3 pnpm systemctl terraform tofu uv "
    "yarn".split()
)
_READING_VERBS = frozenset(
    "blame describe diff explain freeze get grep images info inspect list log logs ls plan ps rev search show "
    "status top version view".split()
)
_WRITING_VERBS = frozenset(
    "add annotate apply checkout clean clone commit cp create delete destroy disable drain edit enable expose init "
    "install label merge mv patch publish pull push put rebase remove replace reset restart restore revert rm scale "
    "set start stop switch terminate undo uninstall update upgrade".split()
)
_VERBS = _READING_VERBS | _WRITING_VERBS
_SQL_NOISE = re.compile(r"'[^']*'|\"[^\"]*\"|--[^\n]*|/\*.{0,2000}?\*/", re.DOTALL)
_SQL_WRITES = re.compile(
    r"(?:^|[;()])\s*(?:insert|update|delete|create|drop|alter|truncate|merge|replace|grant|revoke)\s+[\w`]",
    re.IGNORECASE,
)
_SQL_READS = re.compile(r"[\s(]*(?:select|show|desc|describe|explain|with|use|pragma)\b", re.IGNORECASE)


def sql_changes_state(statement: str) -> bool | None:
    bare = _SQL_NOISE.sub("x", statement) if "'" in statement or '"' in statement else statement
    bare = _SQL_NOISE.sub(" ", bare)
    return True if _SQL_WRITES.search(bare) else False if _SQL_READS.match(bare) else None


class ShellEffect(NamedTuple):
    changes_state: bool | None = None
    program: str = ""


def read_shell(command: str | list[Any]) -> ShellEffect:
    script = command if isinstance(command, str) else shlex.join(map(str, command))
    return _read_script(script[:20_000])


@lru_cache(maxsize=2048)
def _read_script(script: str) -> ShellEffect:
    """That of the first command that changes state, else that may, else that looks something up."""
    from truerun.actions.shell import simple_commands

    effects = [
        ShellEffect(
            any(not path.startswith("/tmp/") for path in command.writes) or _words_change_state(command.words),
            " ".join([command.program, *_verbs(command.program, command.words[1:])[:1]])[:40],
        )
        for command in simple_commands(script)
    ]
    order = {True: 0, None: 1, False: 2}
    return min(effects, key=lambda each: (order[each.changes_state], each.program == "cd"), default=ShellEffect())


def _verbs(program: str, arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments[:6] if word.partition("-")[0] in _VERBS] if program in _HAVE_VERBS else []


def _words_change_state(words: Sequence[str]) -> bool | None:
    if not words:
        return False
    program, arguments = words[0].rpartition("/")[2], words[1:]
    if program in _READERS:
        return any(word.startswith(_WRITING_FLAGS.get(program, ())) for word in arguments)
    if verbs := _verbs(program, arguments):
        return verbs[0].partition("-")[0] in _WRITING_VERBS
    return True if program in _WRITERS else None
