"""Virtual machines. A type's name gives a family and a number of units; the card gives the family's rate a unit."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

CARD = Path(__file__).with_name("machines.json")
CLOUDS = ("aws", "gcp", "azure")

_AWS_SMALL_SIZES = {"nano": 1 / 16, "micro": 1 / 8, "small": 1 / 4, "medium": 1 / 2, "large": 1.0, "xlarge": 2.0}
_GCP_GB_A_VCPU = {"standard": 4.0, "highmem": 8.0, "highcpu": 2.0, "megamem": 15.0, "ultramem": 28.0}
_AZURE_OLD_D_VCPUS: dict[float, float] = {3: 4, 4: 8, 5: 16, 11: 2, 12: 4, 13: 8, 14: 16, 15: 20}
_AZURE_GB_A_VCPU = {"a": 2.0, "b": 4.0, "d": 4.0, "e": 8.0, "f": 2.0, "l": 8.0}


class Machine(NamedTuple):
    """None is unknown. `gbps` is the sustained network rate."""

    usd: float | None = None
    vcpus: float | None = None
    memory_gb: float | None = None
    gbps: float | None = None
    gpus: float | None = None


@cache
def card() -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads(CARD.read_bytes())
    return loaded


def plain_name(cloud: str, name: str) -> str:
    name = name.strip().lower().rpartition("/")[2]
    return name.removeprefix("standard_") if cloud == "azure" else name


def family_and_units(cloud: str, name: str) -> tuple[str, float | None]:
    """("m8g", 24) for m8g.12xlarge, ("n2-standard-#", 8) for n2-standard-8, ("d#s_v5", 4) for D4s_v5."""
    if cloud == "aws":
        family, _, size = name.partition(".")
        multiple = re.fullmatch(r"(?:metal-)?(\d{1,4})xl(?:arge)?", size)
        return family, 2.0 * int(multiple[1]) if multiple else _AWS_SMALL_SIZES.get(size)
    # A constrained Azure size, such as E16-4s_v5, is billed as the whole one.
    number = re.search(r"(?<=-)(\d{1,4})" if cloud == "gcp" else r"(\d{1,4})(?:-\d+)?", name)
    return (f"{name[: number.start()]}#{name[number.end() :]}", float(number[1])) if number else (name, 1.0)


def cloud_of(name: str) -> str | None:
    """The cloud that sells a machine type of this name."""
    return next((cloud for cloud in CLOUDS if machine(cloud, name).usd is not None), None)


def machine(cloud: str, name: str, region: str | None = None) -> Machine:
    name = plain_name(cloud, name)
    if cloud == "gcp" and (custom := re.fullmatch(r"(?:(\w+)-)?custom-(\d{1,4})-(\d{1,8})(?:-ext)?", name)):
        found = _gcp_custom(custom[1] or "n1", int(custom[2]), int(custom[3]) / 1024)
    else:
        found = _standard(cloud, name)
    return found if found.usd is None else found._replace(usd=found.usd * region_factor(cloud, region))


def region_factor(cloud: str, region: str | None) -> float:
    """A zone counts as its region, and a region that the card lacks as the reference one."""
    factors: dict[str, float] = card()[cloud]["regions"]
    name = (region or "").lower().replace(" ", "").rpartition("/")[2]
    return factors.get(name) or factors.get(region_of(name), 1.0)


def region_of(zone: str) -> str:
    """us-east-1 for us-east-1a, and us-central1 for us-central1-a."""
    return re.sub(r"(?<=\d)-?[a-z]$", "", zone)


def _standard(cloud: str, name: str) -> Machine:
    family, units = family_and_units(cloud, name)
    rates = card()[cloud]["families"].get(family)
    if rates and name.endswith(".metal"):
        units = rates.get("metal")
    if not rates or not units:
        return Machine()
    usd = rates.get("sizes", {}).get(f"{units:g}", rates["usd"] * units)
    if cloud == "aws":
        return _aws(usd * (rates.get("metal_premium", 1) if ".metal" in name else 1), rates, units)
    return _azure(usd, family, units) if cloud == "azure" else _gcp(usd, family, units)


def _aws(usd: float, rates: dict[str, Any], units: float) -> Machine:
    if "vcpus" not in rates:
        return Machine(usd)
    vcpus = max(rates.get("least_vcpus", 1), round(rates["vcpus"] * units))
    gpus = rates["gpus"].get(f"{units:g}") if "gpus" in rates else 0
    return Machine(usd, vcpus, rates["gb"] * units, min(rates["gbps"] * units, rates["most_gbps"]), gpus)


def _azure(usd: float, family: str, units: float) -> Machine:
    if re.fullmatch(r"ds?#i?(?:_v2)?(?:_promo)?", family):
        vcpus = _AZURE_OLD_D_VCPUS.get(units, units)
        return Machine(usd, vcpus, vcpus * (7 if units > 10 else 3.5), None, 0)
    if family in ("a#", "g#", "gs#"):  # their number is a rank
        return Machine(usd, gpus=0)
    per_vcpu = _AZURE_GB_A_VCPU.get(family[0])
    lean = 0.5 if "l" in family.partition("#")[2].partition("_")[0] else 1
    return Machine(usd, units, per_vcpu and per_vcpu * units * lean, None, None if family[0] == "n" else 0)


def _gcp(usd: float, family: str, units: float) -> Machine:
    if family.endswith("#g"):
        vcpus = units * (12 if family.startswith("a2") else 26)
        return Machine(usd, vcpus, vcpus * 8, None, units)
    shape = family.split("-")[1]
    memory = _GCP_GB_A_VCPU.get(shape, 2.0) * units
    return Machine(usd, units, memory, min(2 * units, 32), None if family.startswith(("g2", "g4")) else 0)


def _gcp_custom(series: str, vcpus: int, memory_gb: float) -> Machine:
    families = card()["gcp"]["families"]
    standard, highmem = (families.get(f"{series}-{shape}-#") for shape in ("standard", "highmem"))
    if not standard or not highmem:
        return Machine(None, vcpus, memory_gb)
    low, high = (3.75, 6.5) if series == "n1" else (4, 8)
    per_gb = (highmem["usd"] - standard["usd"]) / (high - low)
    usd = 1.05 * (vcpus * (standard["usd"] - low * per_gb) + memory_gb * per_gb)
    return Machine(usd, vcpus, memory_gb, min(2 * vcpus, 32), 0)
