"""Removal in PowerShell and cmd, judged as `rm` is."""

import re

from truerun.actions.shell import Command
from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand.files import check_removal
from truerun.gate.understand.workspace import Workspace

_VALUED = ("-erroraction", "-ea", "-include", "-exclude", "-filter")


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    words = command.words[1:]
    lowered = [word.lower() for word in words]
    if "-whatif" in lowered:
        return
    if command.program.lower() in ("clear-disk", "format", "format-volume"):
        if command.program != "format" or any(word.endswith(":") for word in words):
            action.destroys.append(f"runs {command.program}, which erases a disk")
        return
    names = [
        name
        for word, before in zip(words, ["", *lowered], strict=False)
        if not re.fullmatch(r"-.*|/[a-zA-Z]", word) and before not in _VALUED
        for name in word.split(",")
    ]
    paths = [re.sub(r"^[A-Za-z]:/?", "/", name.replace("\\", "/")) for name in names]
    recursive = any(word == "/s" or word.startswith("-r") for word in lowered)
    if recursive or command.program not in ("rd", "rmdir"):
        check_removal(paths, workspace, action, recursive=recursive)
