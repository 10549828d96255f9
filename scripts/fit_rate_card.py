"""Rebuild the gate's machine rate card: `python scripts/fit_rate_card.py FOLDER DATE`.

FOLDER holds {aws,gcp,azure}_prices.csv.gz and aws_specs.csv.gz. Each family gets one rate a unit of size.
A size gets a rate of its own only where the family's misses it by more than TOLERANCE.
"""

import csv
import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median, median_low

from truerun.gate.prices.machines import CARD, family_and_units, plain_name

TOLERANCE = 0.045
LICENSED = 1.1
MOST_PREMIUM = 1.5
REFERENCE = {"aws": "us-east-1", "gcp": "us-central1", "azure": "eastus"}
# The tables hold no other commercial AWS region. These are rough ratios of general-purpose list prices.
AWS_REGIONS = {
    "us-west-1": 1.17,
    "ca-central-1": 1.11,
    "sa-east-1": 1.59,
    "eu-west-1": 1.11,
    "eu-west-2": 1.16,
    "eu-west-3": 1.17,
    "eu-central-1": 1.2,
    "eu-north-1": 1.06,
    "eu-south-1": 1.17,
    "ap-south-1": 1.05,
    "ap-southeast-1": 1.25,
    "ap-southeast-2": 1.25,
    "ap-northeast-1": 1.29,
    "ap-northeast-2": 1.23,
    "ap-northeast-3": 1.29,
    "ap-east-1": 1.38,
    "me-south-1": 1.23,
    "af-south-1": 1.32,
}


def rows(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rounded(value: float) -> float:
    return float(f"{value:.5g}")


def reference_prices(cloud: str, table: list[dict[str, str]]) -> tuple[dict[str, float], dict[str, float]]:
    """Each type's price in the reference region, and each region's ratio to it."""
    regions: dict[str, dict[str, float]] = defaultdict(dict)
    for row in table:
        sold_as_vm = cloud != "azure" or row["instance_type"].startswith("Standard_")
        if sold_as_vm and float(row["usd_per_hour"]) > 0:
            regions[row["region"]][plain_name(cloud, row["instance_type"])] = float(row["usd_per_hour"])
    home = regions[REFERENCE[cloud]]
    factors = {
        region: round(median(price / home[name] for name, price in prices.items() if name in home), 3)
        for region, prices in regions.items()
        if prices.keys() & home.keys()
    }
    elsewhere = defaultdict(list)
    for region, factor in factors.items():
        for name, price in regions[region].items():
            elsewhere[name].append(price / factor)
    if cloud == "azure":
        prices = without_licences(home, elsewhere)
    else:
        prices = {name: median_low(values) for name, values in elsewhere.items()} | home
    return prices, {region: factor for region, factor in sorted(factors.items()) if factor != 1}


def without_licences(home: dict[str, float], elsewhere: dict[str, list[float]]) -> dict[str, float]:
    """Azure's table has the Windows price in scattered rows.

    A region's own premium lifts a whole family alike, so a size that is lifted further than its family is such a row.
    """
    usual = {name: sorted(values)[len(values) // 4] for name, values in elsewhere.items()}
    lifts = defaultdict(list)
    for name, price in home.items():
        if price < MOST_PREMIUM * usual[name]:
            lifts[family_and_units("azure", name)[0]].append(price / usual[name])
    prices = {}
    for name, price in usual.items():
        expected = price * min(lifts[family_and_units("azure", name)[0]], default=1)
        prices[name] = home[name] if name in home and home[name] < LICENSED * expected else expected
    return prices


def aws_shape(sizes: dict[float, dict[str, str]]) -> dict[str, object]:
    def per_unit(column: str, scale: float = 1) -> float:
        return rounded(median_low(float(row[column]) / scale / units for units, row in sizes.items()))

    shape: dict[str, object] = {
        "vcpus": rounded(float(sizes[max(sizes)]["vcpu"]) / max(sizes)),
        "gb": per_unit("memory_mib", 1024),
        "gbps": per_unit("baseline_gbps_sum_of_cards"),
        "most_gbps": rounded(max(float(row["baseline_gbps_sum_of_cards"]) for row in sizes.values())),
    }
    if min(sizes) < 1 and sizes[min(sizes)]["vcpu"] == "2":
        shape["least_vcpus"] = 2
    if any(float(row["gpus"]) for row in sizes.values()):
        shape["gpus"] = {f"{units:g}": int(row["gpus"]) for units, row in sorted(sizes.items())}
    return shape


def metal_units(metal: dict[str, str], sizes: dict[float, str], specs: dict[str, dict[str, str]]) -> float:
    """A bare-metal machine counts as the size with as much memory."""
    same = [units for units, name in sizes.items() if specs.get(name, {}).get("memory_mib") == metal["memory_mib"]]
    return same[0] if same else int(metal["vcpu"]) / 2


def fit(cloud: str, prices: dict[str, float], specs: dict[str, dict[str, str]]) -> dict[str, dict]:
    names: dict[str, dict[float, str]] = defaultdict(dict)
    metal, bare = {}, defaultdict(list)
    for name in sorted(prices, key=lambda name: ("metal" in name, len(name))):
        family, units = family_and_units(cloud, name)
        if name.endswith(".metal") and name in specs:
            units = metal[family] = metal_units(specs[name], names[family], specs)
        if units:
            names[family].setdefault(units, name)
            bare[family] += [(name, units)] if ".metal" in name else []
    families = {}
    for family, sizes in sorted(names.items()):
        rates: dict = {"usd": rounded(median_low(prices[name] / units for units, name in sizes.items()))}
        if own := {
            f"{units:g}": rounded(prices[name])
            for units, name in sorted(sizes.items())
            if abs(rates["usd"] * units / prices[name] - 1) > TOLERANCE
        }:
            rates["sizes"] = own
        premiums = [
            prices[name] / rates.get("sizes", {}).get(f"{units:g}", rates["usd"] * units)
            for name, units in bare[family]
        ]
        if premiums and abs(median(premiums) - 1) > TOLERANCE:
            rates["metal_premium"] = round(median(premiums), 2)
        if family in metal:
            rates["metal"] = metal[family]
        if described := {units: specs[name] for units, name in sizes.items() if name in specs}:
            rates |= aws_shape(described)
        families[family] = rates
    return families


def main(folder: Path, date: str) -> None:
    parts = [f'"date": "{date}"']
    for cloud, region in REFERENCE.items():
        prices, factors = reference_prices(cloud, rows(folder / f"{cloud}_prices.csv.gz"))
        specs = {row["instance_type"]: row for row in rows(folder / "aws_specs.csv.gz")} if cloud == "aws" else {}
        regions = json.dumps(AWS_REGIONS | factors if cloud == "aws" else factors)
        lines = ",\n".join(f'"{name}": {json.dumps(rates)}' for name, rates in fit(cloud, prices, specs).items())
        parts.append(f'"{cloud}": {{"region": "{region}",\n"regions": {regions},\n"families": {{\n{lines}}}}}')
    CARD.write_text("{" + ",\n".join(parts) + "}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
