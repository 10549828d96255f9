"""One-liners in Node, Ruby, Perl, PHP and awk: the literal shell commands in them, and AWS SDK calls."""

import re

from truerun.actions.shell import Command
from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand.commands import read_script
from truerun.gate.understand.workspace import Workspace

_SHELL_CALL = r"""\b(?:exec|execSync|system|shell_exec|popen)[ (]\s*(["'`])(.{1,2000}?)\1"""
_SDK_CALL = r"(?i)\b((?:run|terminate)_?instances|(?:create|delete)_?(?:db_?instance|db_?cluster|stack))(?:command)?\("


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    words = command.words
    code = next((words[at + 1] for at, word in enumerate(words[:-1]) if word in ("-e", "--eval", "-r")), command.stdin)
    read_code(code or "", policy, workspace, action)


def read_code(code: str, policy: Policy, workspace: Workspace, action: Action) -> None:
    for _, script in re.findall(_SHELL_CALL, code):
        read_script(script, policy, workspace, action, depth=3)
    if found := re.search(_SDK_CALL, code):
        action.unseen.append(f"Its code calls {found[1]}, and the gate does not read that language.")
