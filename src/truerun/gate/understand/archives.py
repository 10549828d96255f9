"""Deleting from an archive, which is often the only copy of what it holds."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.actions.shell import Command
    from truerun.gate.action import Action
    from truerun.gate.policy import Policy
    from truerun.gate.understand.workspace import Workspace

_DELETING = {"tar": ("--delete",), "zip": ("-d", "--delete")}
_PACKAGES = (".aab", ".aar", ".apk", ".ear", ".ipa", ".jar", ".nupkg", ".vsix", ".war", ".whl", ".xpi")


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    words = command.words[1:]
    flags = _DELETING.get(command.program)
    if any(flag in words for flag in flags) if flags else words[:1] == ["d"]:
        from truerun.gate.understand.files import is_rebuilt

        archive = next((word for word in words if word != "d" and (word[:1] != "-" or "=" in word)), "")
        if not (archive.endswith(_PACKAGES) or is_rebuilt(archive)):
            action.destroys.append(f"deletes files from the archive {archive.removeprefix('--file=')}")
