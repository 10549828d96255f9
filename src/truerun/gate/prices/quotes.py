"""Looking prices up by hand, and importing a table of them."""

from collections.abc import Sequence

import msgspec

from truerun.errors import InputError
from truerun.gate.prices import own
from truerun.gate.prices.machines import CLOUDS, card, cloud_of, machine
from truerun.gate.prices.services import HOURS_A_MONTH, managed_node

_COLUMNS = {
    "type": ("instancetype", "machinetype", "vmsize", "type", "size", "sku", "resource", "name"),
    "price": ("usdperhour", "hourlyusd", "priceperhour", "hourlyprice", "price", "usd"),
    "region": ("region", "location"),
}


class Quote(msgspec.Struct, kw_only=True):
    """`source` is the cloud whose card gave the price, "managed" or "own"; None if there is no price."""

    type: str
    source: str | None
    hourly_usd: float | None
    daily_usd: float | None
    monthly_usd: float | None
    vcpus: float | None
    memory_gb: float | None
    gbps: float | None


class PriceSheet(msgspec.Struct, kw_only=True):
    date: str
    regions: dict[str, str]
    families: dict[str, int]
    own_prices: int
    own_imported: str | None
    quotes: list[Quote]


def price_sheet(types: Sequence[str], region: str | None, folder: str) -> PriceSheet:
    prices, imported = own.load(folder)
    return PriceSheet(
        date=card()["date"],
        regions={cloud: card()[cloud]["region"] for cloud in CLOUDS},
        families={cloud: len(card()[cloud]["families"]) for cloud in CLOUDS},
        own_prices=sum(map(len, prices.values())),
        own_imported=imported if prices else None,
        quotes=[_quote(name, region, prices) for name in types],
    )


def _quote(name: str, region: str | None, prices: own.Prices) -> Quote:
    cloud = cloud_of(name)
    found = machine(cloud, name, region) if cloud else managed_node(name.partition(".")[0], name, region)
    usd, source = own.look_up(prices, name, region), "own"
    if usd is None:
        usd, source = found.usd, cloud or "managed"
    return Quote(
        type=name,
        source=None if usd is None else source,
        hourly_usd=usd,
        daily_usd=usd and usd * 24,
        monthly_usd=usd and usd * HOURS_A_MONTH,
        vcpus=found.vcpus,
        memory_gb=found.memory_gb,
        gbps=found.gbps,
    )


def import_table(path: str, folder: str) -> int:
    """Add the table's prices to those imported before. A fault anywhere imports nothing."""
    from truerun.formats import tables, values
    from truerun.formats.source import Source

    def column(columns: Sequence[str], role: str) -> str | None:
        plain = {"".join(filter(str.isalnum, name)).lower(): name for name in columns}
        return next((plain[name] for name in _COLUMNS[role] if name in plain), None)

    source = Source(path)
    table = tables.read_table(source, lambda columns: bool(column(columns, "type") and column(columns, "price")))
    if table is None:
        raise InputError(path, "no header row has the columns instance_type and usd_per_hour.")
    kind, price, region = (column(table.columns, role) or "" for role in _COLUMNS)
    found: own.Prices = {}
    for number, row in table.rows:
        place = f"row {number}"
        try:
            name, usd = values.name(row.get(kind), kind), values.number(row.get(price), price)
        except ValueError as error:
            raise InputError(path, str(error), place) from None
        if not name or (usd is not None and usd < 0):
            raise InputError(path, f'each row needs a "{kind}" and a "{price}" that is not negative.', place)
        # Price lists write 0 for what they do not know.
        if usd and name.lower() != "total":
            by_region = found.setdefault(own.key_of(name), {})
            where = str(row.get(region) or "").strip().lower()
            if by_region.setdefault(where, usd) != usd:
                raise InputError(path, f"{values.quoted(name)} has two different prices. Keep one.", place)
    if source.problems:
        raise source.problems[0]
    if not found:
        raise InputError(path, "the table holds no prices.")
    earlier, _ = own.load(folder)
    own.save(folder, {name: earlier.get(name, {}) | found.get(name, {}) for name in earlier | found})
    return sum(map(len, found.values()))
