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
READERS = frozenset(
    "[ ack ag basename bat cat cd cmp column comm cut diff dirname du echo egrep fd fdfind fgrep file find gh grep head"
    " hexdump jq less ls md5sum more nl od paste printf pushd readlink realpath rg sha256sum shasum stat strings tac"
    " tail test wc".split()
)
_GIT_CHANGES = frozenset({"rm", "mv", "checkout", "restore", "apply", "stash", "clean"})
_HOST_FOLDERS = (".claude", ".codex", ".gemini", ".cursor")
_OUTPUT_FLAGS = ("-o", "--output", "--html")
_TABLES = ("gate_approvals", "gate_leases", "gate_log", "gate_schema", "gate_totals")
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
        if each.endswith(_HOST_SETTINGS + _HOST_FOLDERS):
            action.asks.append(f"It would change {name}, where the gate's hooks are set.")
            return


def _is_own(path: str, workspace: Workspace) -> bool:
    own = [each.lower() for each in workspace.own_paths]
    parts = path.split("/")
    if (
        any(path == each or path.startswith(each + "/") for each in own)
        or ".truerun" in parts
        or "$truerun_home" in path
        or "$truerun_database_url" in path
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


def check_search(
    roots: list[str], names: list[str], workspace: Workspace, action: Action, *, finds_hidden: bool
) -> None:
    """Whatever matches one of the globs `names` under `roots` is about to be removed."""
    from fnmatch import fnmatchcase

    folders = tuple(workspace.path(root).rstrip("/") + "/" for root in roots)
    for own in workspace.own_paths:
        path = f"{own}/gate.db" if own == workspace.home and finds_hidden else own
        if path.startswith(folders) and any(fnmatchcase(path.rpartition("/")[2], name) for name in names):
            action.denials.append(f"It would remove the gate's own policy or store ({path}). {ONLY_A_PERSON}")


def check_statement(sql: str, action: Action) -> None:
    """The store may be a database on a server, which no path names."""
    text = sql.lower()
    if any(table in text for table in _TABLES) and any(
        verb in text for verb in ("alter ", "delete ", "drop ", "insert ", "truncate ", "update ")
    ):
        action.denials.append(f"It would change the gate's own tables. {ONLY_A_PERSON}")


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
    if _only_reads(program, words):
        return
    if program in ("rm", "mv", "sed") and command.fed_by and command.fed_by.program in ("find", "fd", "fdfind"):
        words = [*words, *command.fed_by.words]
        line = " ".join(words).lower()
    if program in ("git", "apply_patch", "patch"):
        for path in patched_paths("\n".join([*words[1:], command.stdin or ""])):
            check_path(path, workspace, action)
    elif program.rstrip("0123456789.") in _INTERPRETERS:
        if "-m" in words and "truerun" in words:
            program = "truerun"
        else:
            check_code("\n".join([*words[1:], command.stdin or ""]), workspace, action)
    changes_files = program in _COPIERS or program in ("tee", "sed", "mv", "rm", "ln", "truncate", "dd", "chmod")
    marks = _marks(workspace.own_paths)
    if not changes_files and not any(map(line.__contains__, marks)):
        return
    for operand in _changed_operands(program, words):
        if (changes_files and operand[:1] != "-") or any(mark in operand.lower() for mark in marks):
            check_path(operand, workspace, action)


def _changed_operands(program: str, words: list[str]) -> list[str]:
    """The words that may name a file which the command changes."""
    words = [part for word in words for part in ((word[:2], word[2:]) if word[:2] in ("-o", "-O") else (word,)) if part]
    if program in ("truerun", "sort", "tree"):
        parts = [part for word in words for part in word.split("=")]
        return [name for at, name in enumerate(parts[1:]) if parts[at] in _OUTPUT_FLAGS]
    if program == "sed" and not any(word.startswith(("-e", "-f", "--e", "--file")) for word in words):
        script = next((word for word in words[1:] if word and not word.startswith("-")), None)
        words = [word for word in words if word != script]
    operands = [
        word.rpartition("=")[2]
        for at, word in enumerate(words)
        if at and len(word) < 1000 and not _is_only_read(word, words[max(at - 2, 0) : at])
    ]
    named = [word for word in operands if word and not word.startswith("-")]
    if program in _COPIERS and named:
        target = words[words.index("-t") + 1] if program != "rsync" and "-t" in words[:-1] else named[-1]
        return _copies([name for name in named if name != target], target)
    if program == "zip" and not {"-m", "-rm", "--move"} & set(words):
        return named[:1]
    if program == "tar" and words[1:] and words[1].lstrip("-")[:1] == "c" and "--remove-files" not in words:
        return named[:2] if words[1][:1] != "-" else named[:1]
    return operands


def _copies(sources: list[str], target: str) -> list[str]:
    names = [source.rpartition("/")[2] for source in sources]
    if target.rstrip("/").endswith(_HOST_FOLDERS) and all(name.endswith(".md") for name in names):
        return []
    # A bare name is the project's own file, copied elsewhere.
    return [target, *(f"{target}/{name}" for name, source in zip(names, sources, strict=True) if "/" in source)]


def _is_only_read(word: str, before: list[str]) -> bool:
    """A pattern of what to leave alone, or a program's settings."""
    return (
        word.startswith((*_EXCLUDING, "--config=", "--policy="))
        or before[-1] in (*_EXCLUDING, "--exclude-dir", "--config", "--policy")
        or before in (["-not", "-path"], ["!", "-path"])
    )


def _only_reads(program: str, words: list[str]) -> bool:
    if program == "git":
        return _GIT_CHANGES.isdisjoint(words) or words[1] in ("log", "show", "diff", "grep")
    if program in ("sed", "yq"):
        return not any(word[:1] == "-" and word.lstrip("-Enrsuz").startswith("i") for word in words)
    if program == "awk":
        return not any(mark in word for word in words for mark in (">", "inplace", "system", "|"))
    if words[1:3] == ["-m", "json.tool"]:
        return len(words) <= 4
    return program in READERS and not (program == "find" and "-delete" in words)


@lru_cache(16)
def _marks(own_paths: tuple[str, ...]) -> tuple[str, ...]:
    """Parts of a word that may name one of the gate's own files."""
    own = [each.rpartition("/")[2].lower() for each in own_paths]
    return tuple({"truerun", "gate.db", *_HOST_SETTINGS, *(name for name in own if "truerun" not in name)})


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
    changes = rest[:1] in (["ledger"], ["prices"]) and any(
        word == "release" or word.startswith("--import") or UNKNOWN in word for word in rest
    )
    if rest and (rest[0] not in _HARMLESS_SUBCOMMANDS or changes):
        action.denials.append(ONLY_A_PERSON)


def check_code(code: str, workspace: Workspace, action: Action) -> None:
    """Inline code cannot be followed, so naming the gate's files, or its approvals, is enough."""
    marks = [*workspace.own_paths, "TRUERUN_DATABASE_URL"]
    marks += [quote + workspace.policy_file.rpartition("/")[2] for quote in "'\"" if workspace.policy_file]
    names = any(mark in code for mark in (*marks, "truerun.toml", ".truerun/", "'.truerun", '".truerun'))
    if names or ("truerun" in code and any(word in code for word in ("approve", ".office"))):
        action.denials.append(f"Its code reaches for the gate's own policy, store or approvals. {ONLY_A_PERSON}")
