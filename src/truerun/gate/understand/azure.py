"""The `az` command line."""

from truerun.actions.shell import Command
from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand.cloud_verbs import read_verb, verb_at
from truerun.gate.understand.fields import UNREAD, from_options, may_hide_options
from truerun.gate.understand.options import last, split
from truerun.gate.understand.order import Order
from truerun.gate.understand.workspace import Workspace

_LOCAL = frozenset({"config", "configure", "extension", "bicep", "account", "cache", "alias"})
_AKS_OPTIONS = {"-c": "--node-count", "-s": "--node-vm-size"}
_SWITCHES = ("--debug", "--verbose", "--only-show-errors")


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    words = command.words[1:]
    while words[:1] in (["--subscription"], ["--output"], ["-o"]):
        words = words[2:]
    operands, options = split(words, lambda name: name not in _SWITCHES, greedy=True)
    at = verb_at(operands)
    if last(options, "--delete-destination") == "true":
        action.destroys.append("deletes whatever the target of the sync has and its source lacks")
    if last(options, "--delete-backup-data") == "true":
        action.destroys.append("deletes the backups")
    if not at or (operands[0] == "boards" and "--destroy" not in options):
        return
    if operands[0] in _LOCAL or options.keys() & {"-h", "--validate", "--what-if", "--dryrun"}:
        return
    path, verb = operands[:at], operands[at]
    if path[0] == "aks":
        options = {_AKS_OPTIONS.get(name, name): values for name, values in options.items()}
    name, group = last(options, "--name", "-n"), last(options, "--resource-group", "-g")
    if path == ["group"] and verb == "delete":
        action.ends.append(f"azure/group/{name or group}")
    if verb == "create" and (path[0] in ("deployment", "stack") or path == ["group", "deployment"]):
        action.unseen.append("It deploys an Azure template, which the gate does not read.")
        return
    order = Order(
        "azure", " ".join(["az", *path, verb]), from_options(options), last(options, "--location", "-l"), workspace
    )
    order.fields.values[UNREAD] = may_hide_options(options)
    names = ["/".join(filter(None, (group, name)))] if name else []
    for resource in read_verb(order, "azure", path, verb, names, action):
        resource.group = f"azure/group/{group}" if group else ""
