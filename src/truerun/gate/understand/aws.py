"""An AWS operation, from the command line, an SDK or a tool's arguments."""

import base64

from truerun.gate.action import MACHINE_PREFIX, Action
from truerun.gate.policy import Policy
from truerun.gate.understand import nouns
from truerun.gate.understand.catalogue import price
from truerun.gate.understand.fields import Fields, plain_key
from truerun.gate.understand.order import SIZE_KEYS, Order
from truerun.gate.understand.workspace import Workspace

_CREATES = frozenset({"create", "run", "launch", "allocate", "request", "provision", "restore", "clone"})
_DESTROYS = frozenset({"delete", "terminate", "destroy", "purge", "erase", "wipe", "deprovision", "dispose", "expire"})
_RESIZES = frozenset({"modify", "update", "set", "put", "increase", "resize", "scale", "add", "change", "register"})
_SCALE_KEYS = (
    *("desiredcapacity", "minsize", "maxsize", "desiredsize", "targetcapacity", "totaltargetcapacity", "mincapacity"),
    *("numberofnodes", "numcachenodes", "newreplicacount", "nodegroupcount", "targetshardcount", "instancecount"),
    *("provisionedconcurrentexecutions", "targetnumberofbrokernodes", "desiredinstancecount", "desiredinstances"),
    *("readcapacityunits", "writecapacityunits", "iops", "size"),
)
_BUYS = (
    "register-domain",
    "renew-domain",
    "transfer-domain",
    "accept-reserved",
    "create-savings-plan",
    "renew-offering",
)
_FINAL = (
    *("schedule-key-deletion", "close-account", "deregister-image", "release-address", "release-hosts"),
    *("rebuild-workspaces", "rebuild-environment", "restore-workspace", "backtrack-db", "leave-organization"),
    *("reset-graph", "restore-from-snapshot", "restore-from-recovery", "start-batch-delete", "start-remote-delete"),
    *("remove-account-from-organization", "complete-vault-lock", "release-static-ip"),
    *("revoke-certificate", "decrease-stream-retention", "migrate-workspace", "remove-from-global-cluster"),
)
_ID_KEYS = ("instanceids", "instanceid", "natgatewayid", "volumeid", "capacityreservationid", "allocationid")
_HAVE_IDS = ("instance", "gateway", "volume", "address")
_MEMBERS = ("target", "member", "source", "task", "attribute")
# Operations that start paying for something, though their names do not say so.
_BILLED_ANYWAY = (
    *("provision-product", "restore-from-cluster", "restore-table", "increase-replication-factor", "start-job-run"),
    *("start-flow", "start-channel", "start-task", "start-run", "enable-fast-snapshot", "add-instance-fleet"),
    *("resize-cluster", "increase-node-groups", "increase-replica-count", "reserve-contact", "activate-pipeline"),
    *("start-model", "start-project-version"),
)
_SMALL_SERVICE = 10


def read_operation(
    service: str,
    operation: str,
    fields: Fields,
    region: str | None,
    policy: Policy,
    workspace: Workspace,
    action: Action,
) -> None:
    service = plain_key(service)
    words = [word for word in nouns.words_of(operation) if word not in ("batch", "admin", "force")]
    if not words or fields.flag("dryrun"):
        return
    verb, noun, name = words[0], words[1:], "-".join(words)
    title = f"{service} {name}"
    if service == "cloudformation":
        from truerun.gate.understand import cloudformation

        if cloudformation.read_operation(name, fields, region, workspace, action):
            return
    if title == "ssm send-command":
        _read_remote(fields, policy, action)
    if name.startswith("put-bucket-lifecycle") and fields.find("expiration"):
        action.destroys.append(f"aws {title} has objects deleted as they age")
    order = Order("aws", title, fields, region, workspace)
    only_unlists = nouns.head(noun) in _MEMBERS or service == "servicediscovery"
    is_final = name.startswith(_FINAL) or (verb == "cancel" and fields.flag("terminateinstances"))
    if verb in _DESTROYS or is_final or (verb == "deregister" and not only_unlists):
        # Deleting a message is how a queue's reader says that it is done; elsewhere someone wrote it.
        if not nouns.is_trivial(noun) or is_final or (nouns.head(noun) == "message" and service != "sqs"):
            target = " ".join(fields.texts(*_ID_KEYS, *_name_keys(noun), "bucket")[:3])
            action.destroys.append(f"aws {title} {target}".strip())
        # `ssm delete-association --instance-id` names a machine, and leaves it running.
        is_ended = nouns.head(noun) in _HAVE_IDS and verb != "deregister"
        action.ends += [*(fields.texts(*_ID_KEYS) if is_ended else ()), _handle(service, noun, fields)]
    elif name in ("stop-instances", "cancel-capacity-reservation"):
        action.ends += fields.texts(*_ID_KEYS)
    elif verb == "purchase" or name.startswith(_BUYS):
        action.unseen.append(f"aws {title} commits to a payment that the rate card does not know.")
    elif name.startswith(_BILLED_ANYWAY):
        order.unknown()
    elif verb in _CREATES or name == "add-instance-groups":
        kind = name.partition("-")[2].partition("-from-")[0].partition("-to-")[0]
        for resource in price(order, f"{service}/{kind}", service, noun):
            resource.name = _handle(service, noun, fields)
        _read_user_data(fields, policy, workspace, action)
    elif (
        verb in ("start", "submit")
        and nouns.head(noun) in nouns.BILLED - {"deployment"}
        and not nouns.is_free(service, noun)
    ):
        order.unknown(len(fields.texts("instanceids")) or 1).id_prefix = MACHINE_PREFIX
    elif verb in _RESIZES and _grows(fields, noun):
        order.unknown()
    action.resources += order.resources


def _read_remote(fields: Fields, policy: Policy, action: Action) -> None:
    from truerun.gate.understand.commands import read_script

    lines = [line for part in fields.parts("parameters") for line in part.texts("commands")]
    read_script("\n".join(lines), policy, Workspace("/root", disk=False), action, depth=1)


def _grows(fields: Fields, noun: list[str]) -> bool:
    if nouns.head(noun) in ("template", "definition", "version"):
        return False
    if fields.text("attribute") == "instanceType":
        return True
    tasks = fields.number("desiredcount", default=0)
    scaled = any(fields.number(key, default=0, deep=True) != 0 for key in _SCALE_KEYS)
    return bool(fields.find(*SIZE_KEYS)) or scaled or tasks is None or tasks > _SMALL_SERVICE


def _name_keys(noun: list[str]) -> list[str]:
    stems = ("".join(noun), nouns.head(noun))
    return [*(stem + ending for stem in stems for ending in ("identifier", "name", "id")), "name"]


def _handle(service: str, noun: list[str], fields: Fields) -> str:
    name = fields.text(*_name_keys(noun), "dbinstanceidentifier")
    return f"aws/{service}/{nouns.head(noun)}/{name}" if name else ""


def _read_user_data(fields: Fields, policy: Policy, workspace: Workspace, action: Action) -> None:
    """A machine's start-up script says what it is for. What it removes is the new machine's own affair."""
    script = fields.text("userdata")
    if not script:
        return
    if " " not in script:
        try:
            script = base64.b64decode(script).decode()
        except ValueError:
            return
    from truerun.gate.understand.commands import read_script

    on_board = Action()
    read_script(script, policy, Workspace("/root", disk=False), on_board, depth=1)
    action.scans += on_board.scans
    action.every_seconds = action.every_seconds or on_board.every_seconds
