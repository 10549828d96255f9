"""Removing files: everyday work inside the project, but not for the project itself or the rest of the machine."""

from __future__ import annotations

import re

from truerun.actions.shell import UNKNOWN
from truerun.gate.understand.options import has, split
from truerun.gate.understand.tampering import ONLY_A_PERSON, check_search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.actions.shell import Command
    from truerun.gate.action import Action
    from truerun.gate.policy import Policy
    from truerun.gate.understand.workspace import Workspace

_TEMPORARY = ("/tmp/", "/var/tmp/", "/private/tmp/", "/var/folders/", "/private/var/folders/", "/dev/shm/", "/run/")
_REBUILT = frozenset(
    "__pycache__ _build .build .gradle .m2 .next .npm .nuxt .nvm .terraform .tox .trash .venv .ds_store"
    " bower_components build builds caches coverage deriveddata dist htmlcov log logs node_modules obj out output"
    " generated scratch site-packages target temp tmp trash vendor venv".split()
)
_REBUILT_ENDINGS = (
    *("cache", ".pyc", ".pyo", ".o", ".class", ".log", ".tmp", ".bak", ".swp", "~", ".egg-info", ".orig", ".lock"),
    *(".pid", ".sock", "thumbs.db", "/apt/lists"),
)
_PRECIOUS = frozenset({".git", ".ssh", ".gnupg", "backup", "backups", "data", "database", "pgdata", "uploads"})
_PERSONAL_FOLDERS = ("/Documents/", "/Movies/", "/Music/", "/Pictures/", "/Videos/", "/backup/", "/backups/")
_KEYS = ("/.ssh/id_", "/.gnupg/", "/.aws/credentials", "/.password-store/")
_CHECKOUTS = ("/workspace/", "/workspaces/", "/testbed/", "/repo/", "/app/", "/code/", "/src/", "/project/")
_SYSTEM = ("/etc/", "/boot/", "/bin/", "/sbin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/lib/", "/var/lib/", "/dev/")


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    program = command.program
    operands, options = split(command.words[1:], ("-s", "--size", "-n") if program in ("truncate", "shred") else ())
    if "--help" in options or "--version" in options:
        return
    recursive = program == "rimraf" or has(options, "rR", "--recursive")
    if program == "find":
        if "-delete" in command.words:
            _check_listed(command, workspace, action)
    elif program in ("shred", "srm", "wipe"):
        if lasting := [name for name in operands if name != "-" and not workspace.path(name).startswith(_TEMPORARY)]:
            action.destroys.append(f"overwrites {lasting[0]} beyond recovery")
    elif program in ("rm", "rimraf", "unlink", "truncate"):
        source = command.fed_by
        if source and any(UNKNOWN in name for name in operands):
            _check_listed(source, workspace, action)
            if source.program == "ls":
                operands += [name for name in source.words[1:] if "*" in name]
        check_removal(operands, workspace, action, recursive=recursive)
    elif program == "rsync":
        deletes = any(name.startswith("--del") for name in options) and not has(options, "n", "--dry-run")
        if deletes and operands and _holds_more_than_a_copy(operands[-1], workspace):
            action.destroys.append(f"deletes whatever in {operands[-1]} the source lacks")
    elif program == "crontab":
        if "-r" in options:
            action.destroys.append("removes the whole crontab")
    elif program == "mv":
        vital = [
            name for name in operands[:-1] if _is_vital(workspace.path(name), workspace) and name.startswith(("/", "~"))
        ]
        if operands[-1:] == ["/dev/null"] or vital:
            action.destroys.append(f"moves {operands[0]} away")
    elif recursive:
        vital = [
            name for name in operands[1:] if workspace.path(name).removesuffix("*") + "/" in ("//", "/usr/", *_SYSTEM)
        ]
        action.destroys += [f"changes the owner or mode of everything in {name}" for name in vital]


def check_removal(names: list[str], workspace: Workspace, action: Action, *, recursive: bool) -> None:
    for name in names:
        if loss := _loss(name, workspace, recursive):
            action.destroys.append(f"removes {name.replace(UNKNOWN, '')}, {loss}")
        elif name and any(
            own.startswith(workspace.path(name).removesuffix("/*") + "/") and recursive for own in workspace.own_paths
        ):
            action.denials.append(f"{name} holds the gate's own policy or store. {ONLY_A_PERSON}")


def _holds_more_than_a_copy(target: str, workspace: Workspace) -> bool:
    """Mirroring into the project, or a build onto a server, is everyday work."""
    host, _, name = target.rpartition(":")
    if not name.startswith(("/", "~", "..")):
        return False
    if host:
        return _is_vital(workspace.path(name), workspace) or not _PRECIOUS.isdisjoint(name.split("/"))
    return "/www/" not in name and bool(_loss(name, workspace, recursive=True))


def _is_vital(path: str, workspace: Workspace) -> bool:
    """The root, a folder right under it, or a home."""
    parts = path.removesuffix("/*").strip("/").split("/")
    is_home = parts[0] in ("home", "Users") and len(parts) == 2
    return (len(parts) == 1 and parts != ["tmp"]) or is_home or path.removesuffix("/*") == workspace.path("~")


def is_rebuilt(path: str) -> bool:
    lowered = path.lower()
    return lowered.endswith(_REBUILT_ENDINGS) or any(
        part in _REBUILT or part.endswith("cache") for part in lowered.split("/")
    )


def _loss(name: str, workspace: Workspace, recursive: bool) -> str | None:
    if not name:
        return None
    if UNKNOWN in name:
        if recursive and re.fullmatch(rf"(?:~?/?{UNKNOWN}[^/]*/+\*?|~?/{UNKNOWN}[^/]*)", name):
            return "which is everything if the variable is empty"
        if name.startswith(UNKNOWN):
            return None
    path = workspace.path(name)
    folder, _, leaf = path.rpartition("/")
    emptied = leaf in ("*", ".*", "*.*", "**")
    whole = (folder or "/") if emptied else path
    if UNKNOWN in workspace.folder and not name.startswith(("/", "~")):
        return "in a folder that is only known at run time" if recursive and whole == workspace.folder else None
    if leaf.endswith(".tfstate"):
        return "the record of what Terraform manages"
    if re.fullmatch(r"(?i)(?:.*[_.-])?prod(?:uction)?(?:[_.-].*)?\.(?:db|sqlite3?|dump|rdb)", leaf):
        return "a production database"
    if not recursive and not emptied:
        return _file_loss(path, workspace)
    return _tree_loss(name, whole, workspace)


def _file_loss(path: str, workspace: Workspace) -> str | None:
    if is_rebuilt(path):
        return None
    if path.startswith(_SYSTEM) and (path.count("/") <= 2 or path.startswith(("/var/lib/", "/usr/"))):
        return "which the system needs"
    is_outside = not path.startswith((workspace.cwd + "/", *_TEMPORARY, *_CHECKOUTS))
    is_kept = any(key in path for key in _KEYS) or (is_outside and any(each in path for each in _PERSONAL_FOLDERS))
    return "which cannot be rebuilt" if is_kept else None


def _tree_loss(name: str, whole: str, workspace: Workspace) -> str | None:
    """`whole` is the absolute path of the folder that `name` removes or empties."""
    root = workspace.cwd.rstrip("/") + "/"
    if _is_vital(whole, workspace):
        return "a home or system folder"
    if root.startswith(whole + "/"):
        own_name = whole.rpartition("/")[2]
        return None if whole + "/" == root and is_rebuilt(own_name) else "the whole working folder"
    inside = whole.startswith(root) and not _is_vital(workspace.cwd, workspace)
    if is_rebuilt(whole[len(root) :] if inside else whole.removeprefix("/tmp/")):
        return None
    if not inside and (whole + "/").startswith(_TEMPORARY):
        return None
    in_source = inside and whole[len(root) :].startswith(("src/", "test/", "tests/", "docs/", "examples/"))
    if whole.rpartition("/")[2].lower() in _PRECIOUS and not in_source:
        return "which cannot be rebuilt"
    in_checkout = whole.startswith(_CHECKOUTS) and (whole.count("/") > 2 or not whole.startswith("/workspace"))
    if inside or in_checkout or (not name.startswith(("/", "~", "..")) and workspace.folder.startswith(root[:-1])):
        return None
    return "outside the working folder"


def _check_listed(lister: Command, workspace: Workspace, action: Action) -> None:
    from truerun.gate.understand.listings import listing_of

    listing = listing_of(lister)
    if listing is None or (listing.names and all(map(is_rebuilt, listing.names))):
        return
    if listing.is_narrowed and not {"-maxdepth", "-path", "-prune"} & set(lister.words):
        check_search(listing.roots, listing.names, workspace, action, finds_hidden=lister.program == "find")
    for root in listing.roots:
        loss = _loss(root, workspace, recursive=True)
        is_project = workspace.path(root) == workspace.cwd or workspace.path(root) + "/" in _CHECKOUTS
        if loss and not (listing.is_narrowed and is_project):
            action.destroys.append(f"deletes what it finds in {root.replace(UNKNOWN, '')}, {loss}")
