"""Losses that no verb and noun spell out. Only the pattern of the program at hand is ever compiled."""

import re

from truerun.gate.understand.wording import Wording, subjects

# Whatever the program, in lower case and with blanks for colons.
_PHRASES = (
    *(" db drop ", " db reset ", " db schema load ", " db seed replant ", " migrate undo all ", " ecto.reset "),
    *(" migrate reset ", " migrate fresh ", " migrate refresh ", " downgrade base ", "rollback --all "),
    *(" flyway clean ", " flywayclean ", " schema clean ", " flushall ", " flush_all ", " namenode -format "),
    *(" reset --hard ", " pm clear ", " trash --empty ", " state=absent "),
    *("factory-reset", "factory_reset", "factory reset", "factoryreset", "-force-reset ", "-hard-reset ", "data-loss "),
    *("-remove-all-files ", "-remove-home ", "-overwrite-destination", "-destructive "),
)
# Searched for in the arguments; "" means always.
_BY_PROGRAM = {
    **dict.fromkeys(("manage", "django-admin"), r"^(?:flush|migrate \w+ zero)"),
    **dict.fromkeys(("goose", "kubeadm", "rabbitmqctl", "talosctl", "ykman"), r"reset\b"),
    **dict.fromkeys(("clear-recyclebin", "pg_resetwal", "tpm2_clear"), ""),
    **dict.fromkeys(("dvc", "mlflow"), r"^gc\b"),
    **dict.fromkeys(("fdupes", "jdupes"), r"(?<!\S)-[a-zA-Z]*d"),
    **dict.fromkeys(("flyway", "fossil"), r"\bclean\b"),
    **dict.fromkeys(("hg", "sl"), r"^(?:strip|(?:up|update|revert) .*(?:--clean|--all))"),
    **dict.fromkeys(("mongoimport", "mongorestore"), r"--drop\b"),
    **dict.fromkeys(("pct", "qm"), r"^rollback"),
    **dict.fromkeys(("secret-tool", "tpm2"), r"^clear\b"),
    "certbot": r"^revoke",
    "fastboot": r"-w\b|format|unlock",
    "keytool": r"-delete",
    "machinectl": r"^remove",
    "nodetool": r"truncate|clearsnapshot",
    "postsuper": r"^-d",
    "pvesm": r"^free",
    "rclone": r"^sync",
    "rq": r"^empty",
    "svn": r"^revert .*(?:-R|--recursive)",
    "vault": r"^(?:secrets disable|kv metadata delete)",
    "wsl": r"--unregister",
}
_DISKS = tuple(f"/dev/{name}" for name in "disk hd mapper/ md mmcblk mtd nvme rdisk sd vd xvd".split())
_WRITING = frozenset("burn flash format initialize overwrite sanitize write zap zero".split())


def is_known_loss(line: Wording) -> bool:
    # Quoted text is no instruction, except to Ansible.
    arguments = " ".join(word for word in line.arguments[:20] if " " not in word or line.program == "ansible")[:500]
    plain = f" {line.program} {arguments} ".lower().replace(":", " ")
    pattern = _BY_PROGRAM.get(line.program.lower().partition(".")[0])
    if any(phrase in plain for phrase in _PHRASES) or (pattern is not None and re.search(pattern, arguments)):
        return True
    return _writes_a_disk(line)


def _writes_a_disk(line: Wording) -> bool:
    named = [word for word in line.arguments if word.rpartition("=")[2].startswith(_DISKS)]
    if not named:
        return False
    said = subjects(line.program, *line.subcommands[:2], *(flag for flag in line.flags if "-" not in flag.lstrip("-")))
    is_told_to = bool(said & _WRITING) or line.program.endswith("format") or {"pool", "create"} <= said
    return is_told_to or any(word.startswith(("of=", "wipe=")) for word in named)
