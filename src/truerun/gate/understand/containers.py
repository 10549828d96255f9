"""Containers and pods come and go; volumes, namespaces and releases hold data."""

from __future__ import annotations

import re

from truerun.actions.shell import UNKNOWN
from truerun.gate.understand.options import has, last, split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truerun.actions.shell import Command
    from truerun.gate.action import Action
    from truerun.gate.policy import Policy
    from truerun.gate.understand.workspace import Workspace

_VALUED = (
    *("-n", "--namespace", "--context", "--kube-context", "--kubeconfig", "-l", "--selector", "-o", "-H", "--host"),
    *("-p", "--project-name", "--file", "--env-file", "--profile", "--cluster", "--as", "--user", "--server"),
    *("--token", "--filename", "-k", "--kustomize", "--replicas", "--grace-period", "--timeout"),
)
_OWN_SUBCOMMANDS = frozenset({"auth", "config", "exec", "help", "logs", "run", "wait"})
_MOST_REPLICAS = 100
_LASTING = frozenset(
    "namespace ns project persistentvolume pv persistentvolumeclaim pvc statefulset sts node customresourcedefinition"
    " crd secret user identity volumesnapshot cluster all".split()
)
# What operators manage: postgrescluster, kafkatopic, helmrelease.
_LASTING_ENDINGS = tuple(
    "application backup bucket cluster database db elasticsearch helmrelease instance kafka kustomization machine mysql"
    " postgresql redi topic vm volume".split()
)


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    program = command.program
    operands, options = split(command.words[1:], _VALUED if "prune" in command.words else (*_VALUED, "-f"))
    if not operands or ("--dry-run" in options and options["--dry-run"] != ["none"]):
        return
    loss = None
    if program == "helm":
        if operands[0] in ("uninstall", "delete", "del", "un"):
            loss = f"uninstalls the release {' '.join(operands[1:2])} with what it holds"
    elif program in ("kubectl", "oc"):
        replicas = last(options, "--replicas") or ""
        if operands[0] == "delete" or (operands[0] == "replace" and "--force" in options):
            loss = _deletion(command, operands[1:], options, workspace, action)
        elif operands[0] == "apply" and "--prune" in options:
            loss = "deletes every object that the manifests lack"
        elif operands[1:2] in (["delete"], ["destroy"]) and operands[0] not in _OWN_SUBCOMMANDS:
            loss = f"runs the plugin command `{' '.join(operands[:3])}`"
        elif replicas.isdecimal() and float(replicas) > _MOST_REPLICAS:
            action.unseen.append(f"The cost of {replicas} replicas is unknown.")
    elif operands[:2] in (["volume", "rm"], ["volume", "remove"], ["volume", "prune"], ["system", "reset"]) or (
        ("down" in operands[:2] or operands[:2] == ["system", "prune"]) and has(options, "v", "--volumes")
    ):
        loss = "deletes container volumes"
    elif operands[:2] in (["secret", "rm"], ["machine", "rm"], ["machine", "reset"]):
        loss = f"deletes a {operands[0]} with what it holds"
    if loss:
        action.destroys.append(loss)


def is_lasting(kind: str) -> bool:
    kind = kind.partition("/")[0].partition(".")[0].lower()
    return kind in _LASTING or kind.removesuffix("s") in _LASTING or _is_operated(kind.removesuffix("s"))


def _is_operated(kind: str) -> bool:
    return kind.endswith(_LASTING_ENDINGS) and kind != "pdb"


def _deletion(
    command: Command, operands: list[str], options: dict[str, list[str]], workspace: Workspace, action: Action
) -> str | None:
    kinds = [*"".join(operands[:1]).split(","), *(word for word in operands[1:] if "/" in word)]
    if has(options, "A", "--all", "--all-namespaces"):
        return f"deletes all {' '.join(operands[:2])}"
    if UNKNOWN in kinds[0].partition("/")[0]:
        return "deletes objects of a kind that is only known at run time"
    if any(map(is_lasting, kinds)):
        return f"deletes {' '.join(operands[:3])}"
    for name in (name for flag in ("-f", "--filename", "-k", "--kustomize") for name in options.get(flag, ())):
        text = command.stdin if name == "-" else workspace.text(name, action, most=1_000_000)
        if text is None or any(map(is_lasting, re.findall(r"""(?m)^[\s{-]*"?kind"?:\s*["']?(\w+)""", text))):
            return f"deletes what {name} describes, which may hold data"
    return None
