"""List prices of managed services in each cloud's reference region, in dollars an hour. They are estimates."""

import re

from truerun.gate.prices.machines import Machine, machine, region_factor

HOURS_A_MONTH = 730

FLAT = {
    "EKS control plane": 0.10,
    "GKE control plane": 0.10,
    "AKS control plane": 0.10,
    "NAT gateway": 0.045,
    "load balancer": 0.025,
    "public IP address": 0.005,
    "VPN connection": 0.05,
    "transit gateway attachment": 0.05,
    "VPC endpoint": 0.01,
    "Kinesis shard": 0.015,
    "DynamoDB read unit": 0.00013,
    "DynamoDB write unit": 0.00065,
    "provisioned IOPS": 0.065 / HOURS_A_MONTH,
    "Azure Firewall basic": 0.395,
    "Azure Firewall standard": 1.25,
    "Azure Firewall premium": 1.75,
    "ExpressRoute scale unit": 0.42,
    "ExpressRoute connection": 0.05,
    "nvidia-tesla-t4": 0.35,
    "nvidia-tesla-p4": 0.60,
    "nvidia-tesla-p100": 1.46,
    "nvidia-tesla-v100": 2.48,
}
DISK_GB_MONTH = {
    "gp2": 0.10,
    "gp3": 0.08,
    "io1": 0.125,
    "io2": 0.125,
    "st1": 0.045,
    "sc1": 0.015,
    "standard": 0.05,
    "pd-standard": 0.04,
    "pd-balanced": 0.10,
    "pd-ssd": 0.17,
    "hyperdisk-balanced": 0.08,
    "standard_lrs": 0.045,
    "standardssd_lrs": 0.075,
    "premium_lrs": 0.15,
    "database": 0.115,
}

# A managed node costs a multiple of the EC2 machine under it: (x86, Graviton).
_MARKUPS = {
    "db": (1.8, 2.0),
    "db.t": (1.65, 1.9),
    "db.r": (1.95, 2.15),
    "aurora": (2.3, 2.55),
    "cache": (1.65, 1.95),
    "search": (1.5, 1.66),
    "kafka": (2.19, 2.5),
    "ml": (1.25, 1.2),
    "emr": (1.25, 1.25),
    "dms": (1.6, 1.6),
    "mq": (3.0, 3.3),
}
_NODES = {
    "dc2.large": 0.25,
    "dc2.8xlarge": 4.80,
    "ds2.xlarge": 0.85,
    "ds2.8xlarge": 6.80,
    "ra3.large": 0.543,
    "ra3.xlplus": 1.086,
    "ra3.4xlarge": 3.26,
    "ra3.16xlarge": 13.04,
    "db-f1-micro": 0.0105,
    "db-g1-small": 0.035,
}


def managed_node(service: str, name: str, region: str | None) -> Machine:
    """A node such as db.r6g.large, cache.t3.micro, m5.large.search, ra3.4xlarge or db-custom-4-16384."""
    name = name.lower()
    if name in _NODES:
        return Machine(_NODES[name] * region_factor("gcp" if name.startswith("db-") else "aws", region))
    if tier := re.fullmatch(r"db-(?:custom-(\d{1,3})-(\d{1,7})|n1-(standard|highmem)-(\d{1,3}))", name):
        vcpus = int(tier[1] or tier[4])
        memory = int(tier[2]) / 1024 if tier[2] else vcpus * (3.75 if tier[3] == "standard" else 6.5)
        return Machine((vcpus * 0.0413 + memory * 0.007) * region_factor("gcp", region), vcpus, memory, None, 0)
    base = re.sub(r"^(db|cache|kafka|ml|dms|mq|dax)\.|\.(elastic)?search$", "", name)
    under = machine("aws", base, region)
    markups = _MARKUPS.get(f"{service}.{base[:1]}") or _MARKUPS.get(service)
    if under.usd is None or not markups:
        return under._replace(usd=None)
    return under._replace(usd=under.usd * markups[bool(re.match(r"[cmrtx]\dg", base))])
