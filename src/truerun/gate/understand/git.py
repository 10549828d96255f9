"""Git commands that lose work which no reflog holds, or rewrite what others have."""

from __future__ import annotations

from truerun.gate.understand.options import has, split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.actions.shell import Command
    from truerun.gate.action import Action
    from truerun.gate.policy import Policy
    from truerun.gate.understand.workspace import Workspace

_SHARED = ("main", "master", "trunk", "develop", "production", "prod", "release")


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    operands, options = split(command.words[1:], ("-C", "-c", "--git-dir", "--work-tree", "-e", "--exclude", "-o"))
    if not operands or "--dry-run" in options:
        return
    subcommand, *operands = operands
    if loss := _LOSSES.get(subcommand, _of_history)(subcommand, operands, options):
        action.destroys.append(f"git {subcommand} {loss}")


def _of_remote(subcommand: str, operands: list[str], options: dict[str, list[str]]) -> str | None:
    if has(options, "n"):
        return None
    if has(options, "f", "--force", "--mirror") or any(each.startswith("+") for each in operands):
        return "overwrites the remote's history"
    if "--prune" in options:
        return "--prune deletes every branch that only the remote has"
    shared = [each for each in operands[1:] if each.rpartition(":")[2].removeprefix("refs/heads/") in _SHARED]
    if shared and (has(options, "d", "--delete", "--force-with-lease") or shared[0].startswith(":")):
        return f"rewrites or deletes the shared branch {shared[0]}"
    return None


def _of_untracked(subcommand: str, operands: list[str], options: dict[str, list[str]]) -> str | None:
    # -X takes only ignored files, and -n none.
    is_whole = has(options, "f", "--force") and not has(options, "nX") and (not operands or "." in operands)
    return "deletes every untracked file" if is_whole else None


def _of_changes(subcommand: str, operands: list[str], options: dict[str, list[str]]) -> str | None:
    if subcommand == "reset":
        return "--hard discards uncommitted work" if "--hard" in options else None
    if has(options, "f", "--force", "--discard-changes") and not operands[1:]:
        return "--force discards all uncommitted changes"
    only_index = has(options, "S", "--staged") and not has(options, "W", "--worktree")
    if {".", ":/", "*"} & set(operands) and not only_index and not has(options, "p", "--patch", "--ours", "--theirs"):
        return "discards all uncommitted changes"
    return None


def _of_history(subcommand: str, operands: list[str], options: dict[str, list[str]]) -> str | None:
    verb = operands[0] if operands else ""
    if subcommand == "stash" and verb in ("clear", "drop"):
        return f"{verb} discards stashed work"
    if subcommand == "clear":
        return "discards uncommitted work and every untracked file"
    if subcommand == "reflog" and verb in ("delete", "drop", "expire"):
        return f"{verb} removes the way back to lost commits"
    if subcommand == "gc" and options.get("--prune") in (["now"], ["all"]):
        return "--prune deletes lost commits at once"
    if subcommand == "annex" and verb.startswith("drop") and "--force" in options:
        return f"{verb} --force deletes what may be the last copy"
    if subcommand in ("filter-branch", "filter-repo", "obliterate") and "--analyze" not in options:
        return "rewrites the whole history"
    return None


_LOSSES = {
    "push": _of_remote,
    "clean": _of_untracked,
    **dict.fromkeys(("reset", "checkout", "switch", "restore"), _of_changes),
}
