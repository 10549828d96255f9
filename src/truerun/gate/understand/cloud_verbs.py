"""What gcloud and az share: a path of nouns, then a verb."""

from truerun.gate.action import Action, Resource
from truerun.gate.understand import nouns
from truerun.gate.understand.catalogue import price
from truerun.gate.understand.order import SIZE_KEYS, Order

_CREATES = frozenset({"create", "create-with-container", "create-auto", "add", "clone", "provision", "purchase"})
_DESTROYS = frozenset({"delete", "destroy", "flush", "purge", "rb", "reimage", "remove", "rm", "wipe"})
_GROWS = frozenset({"resize", "scale", "set-machine-type", "set-autoscaling", "start", "resume", "create-instance"})
_STOPS = frozenset({"stop", "deallocate"})
_MAY_SIZE = frozenset({"update", "patch", "submit", "deploy", "deploy-model", "up"})
_OTHERS = frozenset({"list", "describe", "read", "show", "ssh", "register", "restore"})
_VERBS = _CREATES | _DESTROYS | _STOPS | _GROWS | _MAY_SIZE | _OTHERS
# What `az … update --set` can enlarge.
_SET_KEYS = ("skucapacity", "skuname", "hardwareprofilevmsize")
_SCALE_KEYS = (
    *("mininstances", "minnodes", "maxnodes", "mincount", "maxcount", "nodecount", "tier", "sku", "capacity"),
    *("throughput", "maxthroughput", "serviceobjective", "processingunits", "nodes", "numnodes"),
)


def verb_at(operands: list[str]) -> int | None:
    return next((at for at, word in enumerate(operands) if word in _VERBS or _destroys(word)), None)


def _destroys(verb: str) -> bool:
    """Also delete-batch and bulk-delete, but not soft-delete, which is a setting."""
    return verb in _DESTROYS or verb == "bulk-delete" or (verb.startswith("delete-") and "policy" not in verb)


def read_verb(
    order: Order, prefix: str, path: list[str], verb: str, names: list[str], action: Action
) -> list[Resource]:
    """Returns the resources that the command starts."""
    words = [word for part in path for word in nouns.words_of(part)]
    service, fields = "".join(words[:1]), order.fields
    handles = [f"{prefix}/{'-'.join(path).removesuffix('-bulk')}/{name}" for name in names]
    if _destroys(verb):
        if (not nouns.is_trivial(words) and verb != "remove") or service == "storage":
            action.destroys.append(" ".join([order.kind, *names[:3]]))
        action.ends += handles
    elif verb in _STOPS:
        # A stopped Azure machine is still billed; only a deallocated one is not.
        action.ends += handles if (verb == "stop") == (order.cloud == "gcp") else []
    elif verb in _CREATES and (verb != "add" or nouns.head(words) in nouns.BILLED):
        if verb == "create-auto":
            fields.values["enableautopilot"] = True
        for handle, name in zip(handles or [""], names or [""], strict=True):
            fields.values["name"], first = name, len(order.resources)
            for resource in price(order, f"{prefix}/{'-'.join(path)}", service, words[1:] or words)[first:]:
                resource.name = handle
    elif verb == "register" and "domains" in words:
        action.unseen.append(f"{order.kind} commits to a payment that the rate card does not know.")
    elif verb in _GROWS | {"restore"} and (nouns.head(words) in nouns.BILLED or service in ("aks", "compute")):
        if fields.number("size", "numnodes", "nodecount", "newcapacity", default=1) != 0:
            order.unknown(len(names) or 1)
    elif verb in _MAY_SIZE or verb == "run":
        sized = fields.find(*SIZE_KEYS, *_SET_KEYS, "accelerator", "gpu", "workermachinetype", "numworkers") or any(
            fields.number(key, default=0) != 0 for key in _SCALE_KEYS
        )
        # These choose and start machines by themselves.
        hosts = (service, verb) in (("app", "deploy"), ("webapp", "up"), ("batch", "submit"), ("dataflow", "run"))
        if hosts or (sized and service != "builds"):
            order.unknown()
    action.resources += order.resources
    return order.resources
