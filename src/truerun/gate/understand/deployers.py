"""Tools that deploy from code or settings which the gate cannot see through, and eksctl and SAM, which it can."""

from truerun.actions.shell import Command
from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand.fields import Fields, from_options
from truerun.gate.understand.options import last, split
from truerun.gate.understand.order import Order
from truerun.gate.understand.workspace import Workspace

_DEPLOYS = frozenset({"deploy", "up", "update", "create", "apply", "provision", "launch", "scale", "sync", "clone"})
_DESTROYS = frozenset({"destroy", "delete", "terminate", "down", "remove", "rm"})
_OF_THE_TOOL = frozenset({"config", "plugin", "local", "completion", "help", "init", "new", "get", "template", "env"})
_VALUED = ("--profile", "--stack", "-s", "-C", "--cwd", "--app", "-a", "--stage", "--region", "-r", "-c", "--context")


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    program = command.program
    operands, options = split(command.words[1:], _VALUED)
    leading = set(operands[:2])
    if operands[:2] == ["env", "rm"] and not operands[3:]:
        action.destroys.append(f"{program} deletes an environment with its secrets")
    if not operands or operands[0] in _OF_THE_TOOL or options.keys() & {"--dry-run", "--preview-only", "-h"}:
        return
    if program == "ray" and operands[0] not in ("up", "down"):
        return
    line = " ".join([program, *operands[:2]])
    if program == "eksctl" and operands[0] in ("create", "delete"):
        _read_eksctl(command, operands, workspace, action)
    elif _DESTROYS & leading:
        action.destroys.append(f"`{line}` tears down what it deployed")
    elif program == "sam" and operands[0] == "deploy":
        _read_sam(command, workspace, action)
    elif _DEPLOYS & leading and not (program in ("serverless", "sls") and operands[0] == "create"):
        action.unseen.append(f"What `{line}` would create cannot be seen, so its cost is unknown.")


def _read_sam(command: Command, workspace: Workspace, action: Action) -> None:
    from truerun.gate.understand.cloudformation import read_template

    _, options = split(command.words[1:], lambda name: True, greedy=True)
    given = last(options, "--template-file", "--template", "-t")
    names = [given] if given else ["template.yaml", "template.yml"]
    body = next(filter(None, (workspace.text(name, action) for name in names)), None)
    overrides = " ".join(options.get("--parameter-overrides", ())).split()
    call = Fields({"stackname": last(options, "--stack-name"), "parameters": overrides})
    read_template(body, call, last(options, "--region"), workspace, action)


def _read_eksctl(command: Command, operands: list[str], workspace: Workspace, action: Action) -> None:
    given, options = split(command.words[1:], lambda name: not name.startswith(("--with", "--managed", "--spot")))
    kind = "".join(operands[1:2])
    name = last(options, "--name", "-n") or next(iter(given[2:]), None)
    if operands[0] == "delete":
        action.destroys.append(f"eksctl deletes the {kind} {name or ''}".strip())
    if kind not in ("cluster", "nodegroup", "ng"):
        return
    cluster = f"aws/eks/cluster/{name if kind == 'cluster' else last(options, '--cluster')}"
    handle = cluster if kind == "cluster" else f"aws/eks/nodegroup/{name}"
    if operands[0] == "delete":
        action.ends.append(handle)
        return
    fields = from_options({"--nodes" if flag == "-N" else flag: values for flag, values in options.items()})
    order = Order("aws", f"eksctl {kind}", fields, last(options, "--region", "-r"), workspace)
    if kind == "cluster":
        order.flat("EKS control plane")
    if options.keys() & {"-f", "--config-file", "--fargate", "--enable-auto-mode"}:
        order.unknown()
    elif "--without-nodegroup" not in options:
        size = last(options, "--node-type", "-t", "--instance-types") or "m5.large"
        order.machines(size, fields.number("nodes", "nodesmin", default=2), most=fields.number("nodesmax"))
    for resource in order.resources:
        resource.name, resource.group = handle, cluster
    action.all_or_nothing = False
    action.resources += order.resources
