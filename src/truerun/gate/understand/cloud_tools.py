"""A structured tool call that turns out to be an AWS operation, a plan, a template or an order of machines."""

import json
from typing import Any

from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.prices.machines import cloud_of
from truerun.gate.understand import cloudformation, nouns, terraform
from truerun.gate.understand.aws import read_operation
from truerun.gate.understand.catalogue import price
from truerun.gate.understand.fields import Fields
from truerun.gate.understand.order import Order
from truerun.gate.understand.tools import STARTS
from truerun.gate.understand.workspace import Workspace

_AWS_SERVICES = frozenset(
    "autoscaling cloudformation dynamodb ec2 ecs eks elasticache emr kms lambda opensearch rds redshift s3"
    " sagemaker".split()
)
# Arguments that only one service has.
_TELLING_KEYS = {
    "dbinstanceclass": "rds",
    "stackname": "cloudformation",
    "autoscalinggroupname": "autoscaling",
    "cachenodetype": "elasticache",
    "instanceids": "ec2",
}
_TYPE_KEYS = ("instancetype", "machinetype", "vmsize", "nodetype", "nodevmsize")
_COUNTING = ("{}count", "num{}s", "numberof{}s", "n{}s")
_COUNT_KEYS = (
    *("count", "maxcount", "instancecount", "numinstances", "numberofinstances", "quantity", "nodecount", "numnodes"),
    *("nodes", "desiredcapacity", "replicas", "instances", "num", "number", "n", "mincount", "minsize", "vmcount"),
    *("amount", "desiredcount", "desiredsize", "targetsize", "initialnodecount", "capacity", "workers", "machines"),
    *(
        form.format(noun)
        for noun in ("machine", "server", "vm", "worker", "replica", "host", "node")
        for form in _COUNTING
    ),
)
_INNER_KEYS = ("parameters", "params", "arguments", "args", "kwargs", "input")
_DEPLOYS = ("apply", "deploy", "run", "up", "provision")


class CloudTool:
    """Each method says whether it recognised the call."""

    def __init__(
        self,
        name: str,
        verb: str | None,
        arguments: dict[str, Any],
        policy: Policy,
        workspace: Workspace,
        action: Action,
    ) -> None:
        self._name, self._verb, self._arguments = name, verb, arguments
        self._policy, self._workspace, self._action = policy, workspace, action
        self._words, self._own = nouns.words_of(name), nouns.words_of(name.rpartition("__")[2])
        self._fields = Fields(arguments)
        self._region = self._fields.text("region", "regionname", "zone", "location")
        self._operation = self._fields.text("operation", "operationname", "action", "method", "api", "command")

    def read(self) -> bool:
        return self._sdk_call() or self._plan() or self._template() or self._named_operation()

    def _sdk_call(self) -> bool:
        service = self._fields.text("service", "servicename") or next(iter(_AWS_SERVICES & set(self._words)), None)
        if not (service and self._operation):
            return False
        if not ({"aws", "boto3", "boto"} & set(self._words) or service.lower() in _AWS_SERVICES):
            return False
        given = self._fields.get(*_INNER_KEYS)
        self._read_operation(service, self._operation, Fields(json.loads(given) if isinstance(given, str) else given))
        return True

    def _read_operation(self, service: str, operation: str, given: Fields) -> None:
        fields = given if given.values else self._fields
        read_operation(service, operation, fields, self._region, self._policy, self._workspace, self._action)

    def _holding(self, key: str) -> list[Any]:
        """The arguments themselves, or those of them, that have `key` or mention it."""
        values = [self._arguments, *self._arguments.values()]
        return [value for value in values if isinstance(value, str | dict) and key in value]

    def _plan(self) -> bool:
        verb, workspace = self._verb or self._operation, self._workspace
        is_terraform = bool({"terraform", "tofu", "opentofu", "tf"} & set(self._words))
        if is_terraform and verb == "destroy":
            self._action.destroys.append("terraform destroys what it manages")
            self._action.ends.append(f"terraform/{workspace.folder}")
            return True
        if is_terraform and self._own == ["create", "run"] and self._fields.text("runtype") != "plan_only":
            verb = "apply"  # HCP Terraform applies a run unless told not to
        if not (verb in _DEPLOYS or (is_terraform and verb is None)) or ("plan" in self._words and verb != "apply"):
            return False
        plan = next(filter(None, map(terraform.as_plan, self._holding("resource_changes"))), None)
        path = self._fields.text("planfile", "planpath", "plan", "planjson", "path", "file")
        if plan is None and is_terraform and path and "\n" not in path:
            plan = terraform.find_plan(path, workspace, self._action)
        if applies := bool(plan) or (is_terraform and verb in ("apply", "deploy")):
            terraform.read_apply(plan, workspace, self._action)
        return applies

    def _template(self) -> bool:
        if self._verb not in _DEPLOYS and not {"stack", "cloudformation", "cfn"} & set(self._words):
            return False
        if self._verb is not None and self._verb not in STARTS:
            return False
        path = self._fields.text("templatefile", "templatepath", "template")
        on_disk = self._workspace.text(path, self._action) if path and "\n" not in path and len(path) < 500 else None
        template = next(filter(None, map(cloudformation.as_template, [on_disk, *self._holding("Resources")])), None)
        if template:
            cloudformation.read_template(template, self._fields, self._region, self._workspace, self._action)
        return bool(template)

    def _named_operation(self) -> bool:
        verb, own = self._verb, self._own
        named = [word for word in self._words if word in _AWS_SERVICES]
        service = next(iter(named + [each for key, each in _TELLING_KEYS.items() if key in self._fields.values]), None)
        after_verb = own[own.index(verb) + 1 :] if verb and verb in own else []
        noun = [word for word in after_verb if word not in (*named, "aws")]
        may_launch = service is None or (service == "ec2" and nouns.head(noun) in ("instance", ""))
        starts = verb in STARTS or (verb is None and not self._operation and self._own[-1:] in (["ec2"], ["instances"]))
        if starts and may_launch and not nouns.is_setting(own) and "template" not in own and self._machines():
            return True
        if service and verb and noun:
            self._read_operation(service, "-".join([verb, *noun]), self._fields)
        return bool(service and verb and noun)

    def _machines(self) -> bool:
        groups = _groups(self._fields) or [self._fields]
        # A list, because every group must be read.
        return any([self._group(fields) for fields in groups])  # noqa: C419

    def _group(self, fields: Fields) -> bool:
        certain = fields.text(*_TYPE_KEYS, deep=True)
        size = certain or fields.text("size", "type", "sku", "flavor", "machine", "instance") or ""
        cloud = cloud_of(size) if any(map(str.isdigit, size)) else None
        if not cloud and not certain:
            return False
        if self._fields.flag("dryrun"):
            return True
        listed = fields.get("names", "instances", "nodes")
        count = len(listed) if isinstance(listed, list) else fields.number(*_COUNT_KEYS, default=1, deep=True)
        order = Order(cloud or "aws", self._name, fields, self._region, self._workspace)
        if order.cloud == "aws":
            fields.values |= {"instancetype": size, "count": "unknown" if count is None else count}
            price(order, "ec2/instance", "ec2", ["instance"])
        else:
            order.machines(size, count)
        for resource in order.resources:
            name = self._fields.text("name") or fields.text("name")
            resource.name = f"tool/{name}" if name else ""
            resource.most = fields.number("maxsize", "maxnodes")
        self._action.resources += order.resources
        return True


def _groups(fields: Fields) -> list[Fields]:
    """The entries of a list that each give their own type of machine, as a cluster's pools do."""
    lists = [key for key, value in fields.values.items() if isinstance(value, list)]
    groups = [part for part in fields.parts(*lists) if part.find(*_TYPE_KEYS)]
    return [] if fields.get(*_TYPE_KEYS, *_COUNT_KEYS[:3]) else groups
