"""Calls that would approve, or change the gate's own policy, store or hooks."""

from __future__ import annotations

import os
from functools import lru_cache

from truerun.actions.shell_words import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.actions.shell import Command
    from truerun.gate.action import Action
    from truerun.gate.understand.workspace import Workspace

_HOST_SETTINGS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
)
_OWN_NAMES = ("truerun.toml", ".truerun")
READERS = frozenset(
    "[ bat cat cd cmp diff du echo file find gh grep egrep head jq less ls md5sum more nl printf pushd realpath rg"
    " sha256sum stat tail test tree truerun wc".split()
)
_GIT_CHANGES = frozenset({"rm", "mv", "checkout", "restore", "apply", "stash", "clean"})
_EXCLUDING = ("--exclude", "--extend-exclude", "--ignore", "--skip")
_COPIERS = frozenset({"cp", "install", "rsync", "scp"})
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "bun", "sqlite", "awk", "ed", "ex")
_HARMLESS_SUBCOMMANDS = frozenset({"replay", "log", "approvals", "explain", "ledger", "prices"})
ONLY_A_PERSON = "Only a person may approve a call, release a lease or change the gate, from their own terminal."


def check_path(name: str, workspace: Workspace, action: Action) -> None:
    """`name` is about to be written, moved or removed."""
    path = workspace.path(name)
    for each in {path, os.path.realpath(path) if workspace.disk else path}:
        if _is_own(each.lower(), workspace):
            action.denials.append(f"It would change the gate's own policy or store ({name}). {ONLY_A_PERSON}")
            return
        if each.endswith(_HOST_SETTINGS) or each.endswith((".claude", ".codex", ".gemini", ".cursor")):
            action.asks.append(f"It would change {name}, where the gate's hooks are set.")
            return


def _is_own(path: str, workspace: Workspace) -> bool:
    own = [each.lower() for each in (workspace.policy_file, workspace.home) if each]
    parts = path.split("/")
    if (
        any(path == each or path.startswith(each + "/") for each in own)
        or ".truerun" in parts
        or "$truerun_home" in path
    ):
        return True
    # A settings file further down would be found first by a hook that runs there.
    if parts[-1] == "truerun.toml":
        return True
    if "*" in path or "?" in path or "[" in path:
        from fnmatch import fnmatchcase

        named = parts[-1].strip("*?.")
        return any(fnmatchcase(each, path) and "/" not in each[len(path) - len(parts[-1]) :] for each in own if named)
    return False


def patched_paths(patch: str) -> list[str]:
    marks = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ", "+++ b/", "--- a/")
    return [line[len(mark) :].strip() for line in patch.splitlines() for mark in marks if line.startswith(mark)]


def check_command(command: Command, workspace: Workspace, action: Action, *, takes_text: bool) -> None:
    """`takes_text` says that the program's arguments are data, and never a command."""
    for target in command.writes:
        check_path(target, workspace, action)
    program, words = command.program, command.words
    line = " ".join(words).lower()
    if "truerun" in line or UNKNOWN in line:
        _check_own_command(command, action, takes_text=takes_text)
    if program in ("xargs", "rm", "mv") and command.fed_by and command.fed_by.program == "find":
        words = [*words, *command.fed_by.words]
        line = " ".join(words).lower()
    elif _only_reads(program, words):
        return
    if program in ("git", "apply_patch", "patch"):
        for path in patched_paths("\n".join([*words[1:], command.stdin or ""])):
            check_path(path, workspace, action)
    elif program.rstrip("0123456789.") in _INTERPRETERS:
        if "-m" in words and "truerun" in words:
            return
        check_code("\n".join([*words[1:], command.stdin or ""]), workspace, action)
    changes_files = program in _COPIERS or program in ("tee", "sed", "mv", "rm", "ln", "truncate", "dd", "chmod")
    marks = _marks(workspace.policy_file, workspace.home)
    if not changes_files and not any(map(line.__contains__, marks)):
        return
    operands = [
        word.rpartition("=")[2]
        for at, word in enumerate(words[1:])
        if len(word) < 1000 and not (word.startswith(_EXCLUDING) or _awaits_pattern(words[at]))
    ]
    if program in _COPIERS and operands:
        *sources, target = operands
        operands = [target, *(f"{target}/{source.rpartition('/')[2]}" for source in sources if "/" in source)]
    for operand in operands:
        if (changes_files and operand[:1] != "-") or any(mark in operand.lower() for mark in marks):
            check_path(operand, workspace, action)


def _only_reads(program: str, words: list[str]) -> bool:
    if program == "git":
        return _GIT_CHANGES.isdisjoint(words)
    if program == "sed":
        return not any(word.startswith(("-i", "--in-place", "-Ei")) for word in words)
    return program in READERS and not (program == "find" and "-delete" in words)


def _awaits_pattern(word: str) -> bool:
    return word in _EXCLUDING or word == "--exclude-dir"


@lru_cache(16)
def _marks(policy_file: str | None, home: str | None) -> tuple[str, ...]:
    """Parts of a word that may name one of the gate's own files."""
    own = [each.rpartition("/")[2].lower() for each in (policy_file, home) if each]
    return *own, *_OWN_NAMES, "gate.db", "truerun_home", *_HOST_SETTINGS


def _check_own_command(command: Command, action: Action, *, takes_text: bool) -> None:
    program, words = command.program, command.words
    if "truerun" in words[2:] and {"uninstall", "remove"} & set(words[1:4]) and program not in ("echo", "git", "gh"):
        action.asks.append("It would uninstall the gate.")
    if takes_text:
        return
    if {"serve", "grade"} & set(words):
        _check_server_command(words, action)
    if "gate" in words:
        _check_gate_command(words, action)
    if "init" in words and "--force" in words and "truerun" in (program, *words[:3]):
        action.denials.append(f"It would replace the gate's policy. {ONLY_A_PERSON}")


def _check_server_command(words: list[str], action: Action) -> None:
    """Starting a server, inviting a grader and `serve token` all hand out tokens; `serve import` replaces them."""
    at = next(at for at, word in enumerate(words) if word in ("serve", "grade"))
    if at and words[at - 1].rpartition("/")[2] == "truerun" and not {"--help", "-h"} & set(words):
        verb = "".join(words[at + 1 : at + 2])
        if verb not in ("runs", "save-report") if words[at] == "serve" else verb == "invite":
            action.denials.append(ONLY_A_PERSON)


def _check_gate_command(words: list[str], action: Action) -> None:
    at = words.index("gate")
    if not any("truerun" in word or UNKNOWN in word for word in words[:at]) or {"--help", "-h"} & set(words):
        return
    rest = words[at + 1 :]
    changes = any(word.lstrip("-").startswith(("release", "import", "reset")) for word in rest) or any(
        UNKNOWN in word for word in rest[:2]
    )
    if rest and (rest[0] not in _HARMLESS_SUBCOMMANDS or changes):
        action.denials.append(ONLY_A_PERSON)


def check_code(code: str, workspace: Workspace, action: Action) -> None:
    """Inline code cannot be followed, so naming the gate's files, or its approvals, is enough."""
    marks = [each for each in (workspace.policy_file, workspace.home) if each]
    marks += [quote + workspace.policy_file.rpartition("/")[2] for quote in "'\"" if workspace.policy_file]
    names = any(mark in code for mark in (*marks, "truerun.toml", ".truerun/", "'.truerun", '".truerun'))
    if names or ("truerun" in code and any(word in code for word in ("approve", ".office"))):
        action.denials.append(f"Its code reaches for the gate's own policy, store or approvals. {ONLY_A_PERSON}")
