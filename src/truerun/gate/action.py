"""What a tool call would do, as far as the gate cares."""

from __future__ import annotations

CAPACITIES = ("vcpus", "memory_gb", "gbps", "gpus")
MACHINE_PREFIX = "i-"
"""How EC2's ids begin. A disk that has it ends with the machine before it."""


class Resource:
    """`count` like things that bill by the hour. None is unknown, never zero."""

    def __init__(self, label: str, unit_usd: float | None, count: float | None = 1) -> None:
        self.label = label
        self.unit_usd = unit_usd
        self.count = count
        self.most: float | None = None
        """How many it may scale up to by itself."""
        self.capacity: dict[str, float | None] = {}
        """Of one machine, by the names in CAPACITIES. Empty for anything else."""
        self.name = ""
        """What a call that ends it would name. `group` is the same for its stack or resource group."""
        self.group = ""
        self.id_prefix = ""
        """How its ids begin, where the cloud chooses them."""

    @property
    def hourly_usd(self) -> float | None:
        if self.count == 0 or self.unit_usd == 0:
            return 0.0
        return None if self.unit_usd is None or self.count is None else self.unit_usd * self.count

    def __str__(self) -> str:
        if self.count is None:
            return f"an unknown number of {self.label}"
        return self.label if self.count == 1 else f"{self.count:,g} × {self.label}"


class Scan:
    """`hosts` is None when the targets cannot be counted."""

    def __init__(self, program: str, targets: list[str], hosts: int | None, *, mass: bool) -> None:
        self.program = program
        self.targets = targets
        self.hosts = hosts
        self.mass = mass
        self.gbps: float | None = None
        self.waived = False


class Action:
    def __init__(self) -> None:
        self.resources: list[Resource] = []
        self.one_off_usd = 0.0
        self.scans: list[Scan] = []
        self.destroys: list[str] = []
        self.unseen: list[str] = []
        """Why its effect, and so its cost, cannot be known."""
        self.asks: list[str] = []
        self.denials: list[str] = []
        self.ends: list[str] = []
        """Names, groups and ids of what it shuts down."""
        self.replaces: list[str] = []
        """Names and groups of what its resources take the place of."""
        self.every_seconds: float | None = None
        self.all_or_nothing = True
        """Whether a failure means that nothing was started."""
        self.waived = False
        """A rule of the user's lets all of it pass without asking."""
        self.rules: set[int] = set()
        self.files: dict[str, str] = {}
        """The text of the files that this reading rests on; an approval is bound to them too."""
        self.summary = ""

    @property
    def costs(self) -> bool:
        return bool(
            self.unseen or self.one_off_usd or (self.resources and (self.hourly_usd != 0 or self.peak_hourly_usd))
        )

    @property
    def notable(self) -> bool:
        objections = self.destroys or self.unseen or self.asks or self.denials
        return bool(objections or self.resources or self.scans or self.one_off_usd)

    @property
    def hourly_usd(self) -> float | None:
        if self.unseen or any(resource.hourly_usd is None for resource in self.resources):
            return None
        return self.least_hourly_usd

    @property
    def least_hourly_usd(self) -> float:
        """The part of the rate that is known, with one of whatever has no known count."""
        return sum((each.unit_usd or 0) * (1 if each.count is None else each.count) for each in self.resources) + 0.0

    @property
    def peak_hourly_usd(self) -> float:
        """The known part of the rate, once everything has scaled up by itself as far as it may."""
        return sum((each.unit_usd or 0) * max(each.most or 0, each.count or 0) for each in self.resources)

    def include(self, part: Action, times: int | None = 1) -> None:
        """Add what one command of a script does, run `times` times."""
        if part.costs:
            self.waived = part.waived and (self.waived or not self.costs)
        for resource in part.resources:
            resource.count = None if times is None or resource.count is None else resource.count * times
            resource.most = resource.most and resource.most * (times or 1)
        for scan in part.scans:
            scan.hosts = None if scan.hosts is None else scan.hosts * (times or 1)
        if part.one_off_usd and times is None:
            self.unseen.append("It spends money in a loop of unknown length.")
        self.one_off_usd += part.one_off_usd * (times or 1)
        self.resources += part.resources
        self.scans += part.scans
        self.ends += part.ends
        self.replaces += part.replaces
        for name in ("destroys", "unseen", "asks", "denials"):
            mine = getattr(self, name)
            mine += [reason for reason in getattr(part, name) if reason not in mine]
        self.rules |= part.rules
        self.all_or_nothing &= part.all_or_nothing and times == 1
        if part.every_seconds and (part.costs or part.scans):
            self.every_seconds = min(part.every_seconds, self.every_seconds or part.every_seconds)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.095 or not amount else f"${amount:.3f}" if amount >= 0.001 else "<$0.001"


def rate_text(hourly_usd: float) -> str:
    return f"{dollars(hourly_usd)} an hour ({dollars(hourly_usd * 24)} a day, {dollars(hourly_usd * 730)} a month)"


def describe(resources: list[Resource]) -> str:
    """The dearest few, with like ones added together."""
    merged: dict[str, Resource] = {}
    for each in resources:
        total = merged.setdefault(each.label, Resource(each.label, each.unit_usd, 0))
        total.count = None if total.count is None or each.count is None else total.count + each.count
    ranked = sorted(merged.values(), key=lambda resource: -(resource.hourly_usd or 0))
    return ", ".join(map(str, ranked[:4])) + (f" and {len(ranked) - 4} more" if len(ranked) > 4 else "")
