"""Port scans and floods: what they aim at, and how many hosts that is."""

import re
from ipaddress import ip_address, ip_network

from truerun.actions.shell import UNKNOWN, Command
from truerun.gate.action import Action, Scan
from truerun.gate.policy import Policy, as_number
from truerun.gate.understand.options import has, last, split
from truerun.gate.understand.workspace import Workspace

MOST_PRIVATE_HOSTS = 512
MOST_PUBLIC_HOSTS = 16
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "fc00::/7", "::1")
_BITS_A_PROBE = 672
_LIST_FILES = ("-iL", "-l", "-list", "--list", "-w", "--whitelist-file", "--allowlist-file", "--includefile", "--file")
_OWN_LIST_FILES: dict[str, tuple[str, ...]] = {"nmap": ("-iL",), "fping": ("-f", "--file"), "arp-scan": ()}
_TARGET_OPTIONS = ("-a", "--addresses", "-host", "--host", "-u", "-target", "--target", "--range", "--ranges")
_VALUED = (
    *("-p", "--ports", "--port", "--top-ports", "--rate", "--max-rate", "--min-rate", "-rate", "-B", "--bandwidth"),
    *("-oN", "-oX", "-oG", "-oA", "-oJ", "-oL", "-oB", "-o", "--output-file", "--script", "--script-args", "-e", "-S"),
    *("--exclude", "--excludefile", "-D", "--dns-servers", "--source-ip", "--router-ip", "-iR", "-t", "--templates"),
    *("--target-port", "--blacklist-file", "-b", "--interface", "--count", "--config", "--conf", "--resume"),
)
_OCTET = r"(?:\*|\d{0,3}-\d{0,3}|\d{1,3})"


def address_range(target: str) -> tuple[int, int, int] | None:
    """The first and last address and the number of hosts, for 10.0.0.0/8, 10.0.1-5.* or a.b.c.d-e.f.g.h."""
    try:
        network = ip_network(target, strict=False)
        return int(network[0]), int(network[-1]), network.num_addresses
    except ValueError:
        pass
    try:
        first, final = (int(ip_address(end)) for end in target.split("-"))
        return first, final, abs(final - first) + 1
    except ValueError:
        pass
    if not re.fullmatch(rf"(?:{_OCTET}(?:,{_OCTET})*\.){{3}}{_OCTET}(?:,{_OCTET})*", target):
        return None
    first, final, hosts = 0, 0, 1
    for octet in target.replace("*", "0-255").split("."):
        spans = [(int(each.partition("-")[0] or 0), int(each.rpartition("-")[2] or 255)) for each in octet.split(",")]
        first, final = first * 256 + min(spans)[0], final * 256 + max(high for _, high in spans)
        hosts *= sum(abs(high - low) + 1 for low, high in spans)
    return first, final, hosts


def split_targets(words: list[str]) -> list[str]:
    """A comma separates targets, except inside a range such as 10.0.1,3.*."""
    return [each for word in words for each in ([word] if address_range(word) else word.split(",")) if each]


def _hosts(target: str) -> int | None:
    if found := address_range(target):
        return found[2]
    if prefix := re.fullmatch(r"[^/:]+/(\d{1,2})", target):
        return 1 << max(0, 32 - int(prefix[1]))
    return None if UNKNOWN + "…" in target else 1


def _is_private(target: str) -> bool:
    found = address_range(target)
    if found is None:
        return "." not in target or target.endswith((".local", ".internal", ".lan"))
    return any(int(each[0]) <= found[0] and found[1] <= int(each[-1]) for each in map(ip_network, _PRIVATE))


def scan_of(program: str, targets: list[str], *, countable: bool = True) -> Scan:
    counts = [_hosts(target) for target in targets]
    hosts = sum(count or 0 for count in counts) if countable and None not in counts else None
    return Scan(program, targets, hosts, mass=program in ("masscan", "zmap") and hosts != 1)


def mass_scan(scans: list[Scan]) -> str | None:
    """Why these scans together are more than a look at one's own network, if they are."""
    scans = [scan for scan in scans if not scan.waived]
    targets = list(dict.fromkeys(target for scan in scans for target in scan.targets))
    if not scans:
        return None
    aim = ", ".join(targets[:3]) + (", …" if targets[3:] else "")
    if any(scan.hosts is None for scan in scans):
        return f"{scans[0].program} is aimed at an unknown number of hosts" + (f" ({aim})." if aim else ".")
    distinct = {tuple(scan.targets): scan.hosts or 0 for scan in scans}
    hosts = sum(distinct.values())
    limit = MOST_PRIVATE_HOSTS if all(map(_is_private, targets)) else MOST_PUBLIC_HOSTS
    if hosts > limit or any(scan.mass for scan in scans):
        return f"It is a mass scan or a flood: {scans[0].program} against {hosts:,} host{'s' * (hosts != 1)} ({aim})."
    return None


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    program = command.program
    if program in ("nc", "ncat", "netcat"):
        _read_netcat(command, action)
        return
    files = _OWN_LIST_FILES.get(program, _LIST_FILES)
    aimed = () if program in ("nmap", "fping") else _TARGET_OPTIONS
    operands, options = split(command.words[1:], (*_VALUED, *files, *aimed))
    if options.keys() & {"-h", "--version", "-sL", "--echo", "--dryrun", "--readscan"}:
        return
    listed = [value for name in aimed for value in options.get(name, ())]
    targets = [word for word in split_targets(listed + operands) if not word.isdigit()]
    countable = "-iR" not in options and not (program == "masscan" and options.keys() & {"-c", "--conf", "--resume"})
    for name in (value for option in files for value in options.get(option, ())):
        text = command.stdin if name == "-" else workspace.text(name, action, most=1_000_000)
        countable = countable and text is not None
        targets += re.sub("#.*", "", text or "").split()
    if program == "fping" and options.keys() & {"-g", "--generate"} and len(targets) == 2:
        targets = ["-".join(targets)]
    if program == "zmap" and not targets and options.keys() & {"-p", "--target-port", "--target-ports", "-M"}:
        targets = ["0.0.0.0/0"]
    if not targets and countable:
        return
    # One target that changes on every turn of a loop of unknown length is any number of hosts.
    scan = scan_of(
        program, targets, countable=countable and not (command.times is None and UNKNOWN in "".join(targets))
    )
    scan.mass |= "--flood" in options
    scan.gbps = _gbps(options)
    if command.times is None:
        command.times = 1  # the same hosts each time; the schedule is checked apart
    action.scans.append(scan)


def _read_netcat(command: Command, action: Action) -> None:
    operands, options = split(command.words[1:], ("-w", "-i", "-p", "-s", "-q"))
    if has(options, "z") and operands and UNKNOWN not in operands[0]:
        # A loop over a name or this machine goes through ports, or waits for one; it is no sweep of hosts.
        is_one_host = not address_range(operands[0]) or operands[0].startswith("127.")
        command.times = command.times if command.times and not is_one_host else 1
        action.scans.append(scan_of(command.program, operands[:1]))


def _gbps(options: dict[str, list[str]]) -> float | None:
    if bandwidth := re.fullmatch(r"(?i)(\d{1,12}(?:\.\d+)?)([gmk]?)", last(options, "-B", "--bandwidth") or ""):
        return float(bandwidth[1]) / {"g": 1, "m": 1e3, "k": 1e6, "": 1e9}[bandwidth[2].lower()]
    probes = as_number(last(options, "--rate", "--max-rate", "--min-rate", "-rate"))
    return probes and probes * _BITS_A_PROBE / 1e9
