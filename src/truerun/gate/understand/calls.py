"""Sorts a call into a shell script, a file edit or a structured tool, and applies the user's rules to it."""

from __future__ import annotations

import json
from functools import lru_cache

from truerun.errors import TruerunError
from truerun.gate.action import Action
from truerun.gate.understand import tampering

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truerun.gate.core import AnyCall
    from truerun.gate.policy import Policy
    from truerun.gate.understand.workspace import Workspace

_SCRIPT_KEYS = ("command", "cmd", "commands", "cli_command", "command_line", "commandLine", "script", "keystrokes")
_LOOSE_SCRIPT_KEYS = ("input", "code", "action", "args", "argv", "chars", "text", "query")
_SHELL_NAMES = ("bash", "shell", "terminal", "write_stdin", "exec_command", "run_command", "execute_command")
_PATH_KEYS = ("file_path", "path", "notebook_path", "absolute_path", "target_file", "filename", "file", "filePath")
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory")
_EDITING = ("write", "edit", "replace", "patch", "create_file", "save", "append", "delete", "remove", "move", "rename")
_READ_ONLY = frozenset(
    {"read", "grep", "glob", "ls", "webfetch", "websearch", "todowrite", "task", "agent", "think", "update_plan"}
)
# The model rewrites these on a retry, and they do not change what runs.
_COMMENTARY = ("description", "justification", "explanation", "timeout", "timeout_ms", "yield_time_ms")
_DECODER = json.JSONDecoder(strict=False)


class _CallAction(Action):
    """Masking a structured call's arguments costs more than judging it, so that waits until the summary is read."""

    def __init__(self) -> None:
        super().__init__()
        self.unsummarised: dict[str, Any] | None = None

    @property
    def summary(self) -> str:
        if self.unsummarised is not None:
            from truerun.text.secrets import mask_values

            self.summary = json.dumps(mask_values(_clipped(self.unsummarised)), ensure_ascii=False, default=str)
        return self._summary

    @summary.setter
    def summary(self, text: str) -> None:
        self._summary, self.unsummarised = text, None


def _clipped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clipped(each) for key, each in list(value.items())[:50]}
    if isinstance(value, list | tuple):
        return [_clipped(each) for each in value[:50]]
    return value[:6000] if isinstance(value, str) else value


def _arguments(call: AnyCall) -> dict[str, Any]:
    if not isinstance(call.arguments, str):
        return dict(call.arguments)
    try:
        value = _DECODER.decode(call.arguments or "{}")
    except ValueError:
        if call.arguments.lstrip().startswith(('{"', "{'")):
            raise TruerunError("Its arguments are not valid JSON.") from None
        value = call.arguments
    return value if isinstance(value, dict) else {"input": value}


def identifying_arguments(call: AnyCall) -> dict[str, Any]:
    """The arguments that make this call the same as another."""
    arguments = _arguments(call)
    if _is_shell(call.name):
        return {key: value for key, value in arguments.items() if key not in _COMMENTARY}
    return arguments


def understand(call: AnyCall, policy: Policy, workspace: Workspace) -> Action:
    arguments, action = _arguments(call), _CallAction()
    name = call.name.lower().rpartition("__")[2]
    workspace.folder = workspace.cwd
    if paths := _edited_paths(name, arguments):
        _read_edit(name, paths, arguments, workspace, action)
    elif scripts := _scripts(name, arguments):
        from truerun.gate.understand.commands import read_script  # a hook for a read or an edit needs no shell

        if folder := next(filter(None, map(arguments.get, _FOLDER_KEYS)), None):
            workspace.folder = workspace.path(str(folder))
        for script in scripts:
            read_script(script, policy, workspace, action)
        if _is_shell(name) or action.notable or action.files:
            action.summary = "\n".join(scripts)
        else:
            # The command may be only what a new machine is to run.
            _read_structured(call.name, arguments, policy, workspace, action)
    elif _is_shell(name) and any(arguments.get(key) for key in _SCRIPT_KEYS):
        raise TruerunError("Its command is neither text nor a list of words.")
    elif name in _READ_ONLY:
        action.summary = next((str(arguments[key]) for key in (*_PATH_KEYS, "pattern", "url") if key in arguments), "")
    else:
        _read_structured(call.name, arguments, policy, workspace, action)
    if policy.rules:
        from truerun.gate.understand.rules import apply_tool_rules

        apply_tool_rules(policy.rules, call.name, arguments, action)
    return action


def _read_structured(
    name: str, arguments: dict[str, Any], policy: Policy, workspace: Workspace, action: _CallAction
) -> None:
    from truerun.gate.understand.tools import read_tool

    action.unsummarised = arguments
    read_tool(name, arguments, policy, workspace, action)


@lru_cache(256)
def _is_shell(name: str) -> bool:
    name = name.lower()
    return name in ("sh", "zsh", "exec", "run", "execute") or any(word in name for word in _SHELL_NAMES)


def _scripts(name: str, arguments: dict[str, Any]) -> list[str]:
    """Any tool's `command` may be a script; only a shell's other arguments are."""
    scripts = []
    loose = _LOOSE_SCRIPT_KEYS if _is_shell(name) else ("args", "argv") if name.endswith(("_command", "_cli")) else ()
    for key in (*_SCRIPT_KEYS, *loose):
        value = arguments.get(key)
        if isinstance(value, dict):
            scripts += _scripts(name, value)
        elif isinstance(value, list) and value and all(isinstance(word, str | int | float) for word in value):
            words = [str(word) for word in value]
            is_argv = key != "commands" and " " not in words[0]
            scripts += [_quoted(words)] if is_argv else words
        elif isinstance(value, str) and value.strip():
            more = arguments.get("args") if key in ("command", "cmd") else None
            scripts.append(f"{value} {_quoted([str(word) for word in more])}" if isinstance(more, list) else value)
        if scripts:
            break
    if not _is_shell(name):
        # A tool named after its program takes the rest of the line: terraform(command="apply").
        named = next((each for each in ("terraform", "aws", "gcloud", "kubectl", "az") if each in name.split("_")), "")
        if named and not any(named in script.split() or "\n" in script for script in scripts):
            return [] if arguments.keys() & {"plan", "plan_json", "parameters"} else [f"{named} {s}" for s in scripts]
        if "python" in name or "sql" in name:
            return []
    return scripts


def _quoted(words: list[str]) -> str:
    from shlex import join

    return join(words)


@lru_cache(256)
def _edits_files(name: str) -> bool:
    about_files = name in _EDITING or any(word in name for word in ("file", "edit", "patch", "dir", "replace"))
    return about_files and any(word in name for word in _EDITING)


def _edited_paths(name: str, arguments: dict[str, Any]) -> list[str]:
    if not _edits_files(name):
        return []
    paths = [str(arguments[key]) for key in (*_PATH_KEYS, "source", "destination") if arguments.get(key)]
    for text in map(str, arguments.values()) if "patch" in name else ():
        paths += tampering.patched_paths(text.replace("\\n", "\n"))
    return paths


def _edited(path: str, arguments: dict[str, Any], workspace: Workspace) -> str | None:
    """The text after a replacement in a file that this run wrote, or of a file that a patch adds."""
    before = workspace.written.get(workspace.path(path))
    old, new = (arguments.get(f"{side}_string", arguments.get(f"{side}_str")) for side in ("old", "new"))
    if before is not None and isinstance(old, str) and isinstance(new, str):
        return before.replace(old, new) if old else None
    for patch in map(str, arguments.values()):
        if added := patch.partition(f"*** Add File: {path}\n")[2]:
            return "\n".join(line[1:] for line in added.partition("\n***")[0].splitlines())
    return None


def _read_edit(name: str, paths: list[str], arguments: dict[str, Any], workspace: Workspace, action: Action) -> None:
    action.summary = " ".join(paths)
    if arguments.get("command") == "view":
        return
    for path in paths:
        tampering.check_path(path, workspace, action)
        content = arguments.get("content", arguments.get("file_text", arguments.get("contents")))
        if not isinstance(content, str):
            content = _edited(path, arguments, workspace)
        workspace.written[workspace.path(path)] = content
    if "delete" in name or "remove" in name:
        from truerun.gate.understand.files import check_removal

        check_removal(paths, workspace, action, recursive=True)
