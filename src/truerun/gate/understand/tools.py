"""Tools with structured arguments, judged by the words of their names and the shape of what they are given."""

from collections.abc import Iterator
from typing import Any

from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand import nouns, tampering
from truerun.gate.understand.workspace import Workspace

STARTS = frozenset(
    "add allocate apply create deploy insert launch new provision request resize run scale spawn spin start up".split()
)
_READS = frozenset(
    "analyse analyze calculate check count describe estimate explain fetch find get lint list lookup parse preview"
    " price pricing read review search show status think validate view".split()
)
_ENDS = frozenset("delete destroy drop erase flushall flushdb nuke purge remove shred terminate truncate wipe".split())
_CLOUD_WORDS = frozenset(
    "aks aws azure boto3 cloud cloudformation dynamodb ec2 eks gce gcloud gcp gke opentofu rds redshift s3 sagemaker"
    " terraform tofu".split()
)
_CLOUD_KEYS = frozenset({"service", "service_name", "plan", "plan_json", "instance_type", "InstanceType"})
_MACHINES = frozenset({"instance", "vm", "cluster", "nodegroup", "nodepool", "droplet", "fleet", "gpu", "machine"})
_TARGET_KEYS = ("targets", "target", "cidr", "cidrs", "network", "networks", "range", "hosts", "subnet", "iprange")
_SQL_WORDS = frozenset({"sql", "query", "db", "database", "postgres", "mysql", "sqlite", "execute", "migration"})
_STATEMENT_KEYS = ("query", "statement", "input", "command", "action")
_KIND_KEYS = ("kind", "resourceType", "resource_type", "resource", "type")
_SIZE_KEYS = frozenset({"size", "server_type", "flavor", "plan", "gpu_type", "sku"})


def read_tool(name: str, arguments: dict[str, Any], policy: Policy, workspace: Workspace, action: Action) -> None:
    own, words = nouns.words_of(name.rpartition("__")[2]), nouns.words_of(name)
    if {"truerun", "gate"} & set(words) and {"approve", "release"} & set(own):
        action.denials.append(tampering.ONLY_A_PERSON)
    verb = _verb(own)
    if verb is None and (said := _said(arguments)) and _verb(said) not in (None, *_READS):
        verb = _verb(said)
        own = own + [word for word in said if word != verb]
    if verb in _READS and "sql" not in arguments and "query" not in own:
        return
    _read_code(own, arguments, policy, workspace, action)
    _read_known_shapes(own, arguments, action)
    subjects = {nouns.singular(word) for word in own}
    if {"scan", "scanner", "nmap", "masscan", "portscan", "sweep"} & subjects and _read_scan(name, arguments, action):
        return
    in_cloud = bool(_CLOUD_WORDS & set(words))
    if verb or in_cloud or not _CLOUD_KEYS.isdisjoint(arguments):
        from truerun.gate.understand.cloud_tools import CloudTool

        if CloudTool(name, verb, arguments, policy, workspace, action).read():
            return
    if nouns.is_setting(own):
        return
    if verb in _ENDS:
        # remove_user_from_channel ends a membership, not a user.
        subjects = set() if verb == "remove" and "from" in own else subjects
        holds_data = subjects & (nouns.HOLDS_DATA | {"all", "everything", "data", "infrastructure", "user"})
        is_final = verb in ("destroy", "erase", "flushall", "flushdb", "nuke", "purge", "shred", "wipe")
        is_final = is_final and "cache" not in subjects
        if holds_data or in_cloud or is_final or _takes_everything(own, arguments):
            action.destroys.append(f"calls {name}")
            action.ends += [each for value in arguments.values() for each in _handles(value)]
    elif verb in STARTS:
        noun = nouns.head(own)
        is_machine = noun in _MACHINES and verb != "add" and "state" not in own
        is_billed = noun in nouns.BILLED and (in_cloud or not _SIZE_KEYS.isdisjoint(arguments))
        if verb == "provision" or is_machine or is_billed:
            action.unseen.append(f"{name} starts something whose cost is unknown. A rule can declare it.")


def _verb(words: list[str]) -> str | None:
    """The first, but not the "find" of find_and_launch, nor the "new" of new_relic_delete_app."""
    verbs = [word for word in words if word in _READS or word in STARTS or word in _ENDS]
    return min(verbs, key=lambda verb: verb == "new" or (verb in _READS and "and" in words), default=None)


def _said(arguments: dict[str, Any]) -> list[str]:
    """The words of the operation, where one tool serves many: manage_instances(action="create")."""
    said = arguments.get("action") or arguments.get("operation") or arguments.get("command")
    return nouns.words_of(said) if isinstance(said, str) and len(said) < 60 and " " not in said else []


def _takes_everything(own: list[str], arguments: dict[str, Any]) -> bool:
    """Whether the arguments of a deletion name a kind that holds data, or leave its filter empty."""
    from truerun.gate.understand.containers import is_lasting

    kinds = [str(arguments[key]) for key in _KIND_KEYS if key in arguments]
    of_data = any(is_lasting(kind) or nouns.head(nouns.words_of(kind)) in nouns.HOLDS_DATA for kind in kinds)
    return of_data or (
        "many" in own and not (arguments.get("filter") or arguments.get("query") or arguments.get("ids"))
    )


def _read_known_shapes(own: list[str], arguments: dict[str, Any], action: Action) -> None:
    if (method := str(arguments.get("method")).upper()) in ("DELETE", "POST", "PUT"):
        from truerun.gate.understand.http_calls import read_request

        read_request(method, str(arguments.get("url")), action)
    elif {"git", "push"} <= set(own) and arguments.get("force") is True:
        action.destroys.append("git push overwrites the remote's history")


def _texts(arguments: dict[str, Any], depth: int = 2) -> Iterator[tuple[str, str]]:
    """Each text with its key, also in lists and under a wrapper such as "params"."""
    for key, value in arguments.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, str):
                yield str(key), each
            elif isinstance(each, dict) and depth and key in ("params", "parameters", "arguments", "args", "input"):
                yield from _texts(each, depth - 1)


def _handles(value: object) -> list[str]:
    names = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
    return names + [f"tool/{name}" for name in names]


def _read_code(own: list[str], arguments: dict[str, Any], policy: Policy, workspace: Workspace, action: Action) -> None:
    for key, value in _texts(arguments):
        if key.lower().startswith("sql") or (_SQL_WORDS & set(own) and nouns.singular(key) in _STATEMENT_KEYS):
            from truerun.gate.understand.databases import destructive_statement

            tampering.check_statement(value, action)
            if statement := destructive_statement(value):
                action.destroys.append(f"runs {statement}")
        elif key == "code" or (key in ("script", "command", "input") and {"python", "ipython"} & set(own)):
            from truerun.gate.understand.python_code import read_code

            tampering.check_code(value, workspace, action)
            read_code(value, policy, workspace, action)


def _read_scan(name: str, arguments: dict[str, Any], action: Action) -> bool:
    from truerun.gate.understand.fields import Fields
    from truerun.gate.understand.scans import address_range, scan_of, split_targets

    targets = split_targets(" ".join(Fields(arguments).texts(*_TARGET_KEYS)).split())
    if any(map(address_range, targets)):
        action.scans.append(scan_of("masscan" if "masscan" in name else name, targets))
    return bool(action.scans)
