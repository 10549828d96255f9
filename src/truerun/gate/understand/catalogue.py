"""The resources that the gate can price, under their command-line, CloudFormation and Terraform names."""

import re
from collections.abc import Callable

from truerun.actions.shell_words import UNKNOWN
from truerun.gate.action import Resource
from truerun.gate.understand import nouns
from truerun.gate.understand.fields import UNREAD, Fields, plain_key, times
from truerun.gate.understand.order import SIZE_KEYS, Order

Pricer = Callable[[Order], object]
PRICERS: dict[str, Pricer] = {}


def prices(*names: str) -> Callable[[Pricer], Pricer]:
    """Register a pricer under names separated by blanks. Case and separators do not matter."""

    def register(pricer: Pricer) -> Pricer:
        PRICERS.update(dict.fromkeys(map(plain_key, " ".join(names).split()), pricer))
        return pricer

    return register


def prices_flat(label: str, names: str) -> None:
    """Register resources that cost the flat rate of `label`, whatever their settings."""
    prices(names)(lambda order: order.flat(label))


def price(order: Order, name: str, service: str, words: list[str]) -> list[Resource]:
    """What creating the resource `name` starts. `service` and `words` are its name taken apart."""
    from truerun.gate.understand import catalogue_aws, catalogue_others  # noqa: F401 (they register themselves)

    key = plain_key(name)
    if pricer := PRICERS.get(key) or PRICERS.get(key.removesuffix("s")):
        pricer(order)
        if _is_partly_unread(order.fields) and not _is_blueprint(words):
            order.unknown()
    elif not nouns.is_free(service, words) or (_is_sized(order.fields) and not _is_blueprint(words)):
        order.unknown()
    return order.resources


def _is_partly_unread(fields: Fields) -> bool:
    """A pricer would take the defaults for what a variable or a missing file holds."""
    blocks = fields.get("scalingconfig", "clusterconfig", "provisionedthroughput")
    return fields.flag(UNREAD) or (isinstance(blocks, str) and UNKNOWN in blocks)


def _is_sized(fields: Fields) -> bool:
    """Azure's storage accounts have an SKU too, but bill by use."""
    sku = (fields.text("sku", "skuname") or "free").lower()
    return bool(fields.find(*SIZE_KEYS)) or not (sku in ("free", "f0", "f1", "standard") or sku.endswith("rs"))


def _is_blueprint(words: list[str]) -> bool:
    return nouns.head(words) in ("template", "definition", "configuration", "config", "version", "policy")


def gigabytes(fields: Fields, *keys: str) -> float | None:
    """A size such as 200, "200GB" or "2TB"."""
    size = re.fullmatch(r"(?i)(\d{1,9}(?:\.\d+)?) ?([gt]i?b?)?", fields.text(*keys) or "")
    return times(float(size[1]), 1024 if (size[2] or "g")[0] in "tT" else 1) if size else None
