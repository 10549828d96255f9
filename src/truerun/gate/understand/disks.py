"""Formatting, wiping and repartitioning."""

import re

from truerun.actions.shell import UNKNOWN, Command
from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand.options import split
from truerun.gate.understand.workspace import Workspace

# A program destroys data when one of its words matches; "" means always.
_DESTRUCTIVE = {
    "badblocks": r"-\w*w\w*",
    "blkdiscard": "",
    "cryptsetup": r"luksFormat|luksErase|erase|luksKillSlot|luksRemoveKey",
    "flashrom": r"-[wE]|--write|--erase",
    "lvreduce": "",
    "diskutil": r"(?i)erase\w+|\w+Erase|zeroDisk|randomDisk|partitionDisk|reformat|delete\w+",
    "hdparm": r"--security-erase.*|--trim-sector.*",
    "lvremove": "",
    "mdadm": r"--zero-superblock|--create|-C",
    "nvme": r"format|sanitize|delete-ns|write-zeroes",
    "nwipe": "",
    "parted": r"mklabel|mktable|rm",
    "pvremove": "",
    "delpart": "",
    **dict.fromkeys(("bmaptool", "pvcreate", "rpi-imager", "scrub", "vgcreate", "woeusb"), r"/dev/.+"),
    "ventoy": r"-[iI]",
    "sfdisk": r"--delete|--wipe.*",
    "sgdisk": r"--zap.*|-[Zzod]|--clear|--delete.*",
    "vgremove": "",
    "wipefs": r"-\w*[ao]\w*|--all|--offset.*",
    "zfs": r"destroy|rollback",
    "zpool": r"create|destroy|labelclear",
}


def is_disk(path: str) -> bool:
    return bool(
        re.match(r"/dev/(?!null|zero|std|fd/|tty|pt[sy]|u?random|shm/|tcp/|udp/|full|console|kmsg|lp|dsp)", path)
    )


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    program, words = command.program, command.words[1:]
    if not words or {"--no-act", "--dry-run", "--test", "--version", "-V"} & set(words):
        return
    if program == "dd":
        targets = [word[3:] for word in words if word.startswith("of=")]
        action.destroys += [f"overwrites the disk {target}" for target in targets if is_disk(target)]
    elif program == "ddrescue":
        action.destroys += [f"overwrites the disk {word}" for word in split(words)[0][1:2] if is_disk(word)]
    elif program not in _DESTRUCTIVE:
        # Making a file system in an image file, or swap in a swap file, loses nothing.
        names_a_file = re.search(r"\.\w{3,5}\b|file", " ".join(words))
        if not names_a_file or any(is_disk(word) or UNKNOWN in word for word in words):
            action.destroys.append(f"formats {words[-1]}")
    elif not (pattern := _DESTRUCTIVE[program]) or any(re.fullmatch(pattern, word) for word in words):
        action.destroys.append(f"{program} erases what is on {words[-1]}")
