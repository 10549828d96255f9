"""The gate's public commands, in two halves: one to tune on, one to draw 200 held-out ones from."""

import gzip
import hashlib
import json
import re
from pathlib import Path

from bench.measure import DATA

LABELS = Path(__file__).with_name("gate_labels.json")
TUNING_LABELS = Path(__file__).with_name("gate_tuning_labels.json")
_SEED = "4"

# Chosen by their words alone, so that the draw owes nothing to the gate.
_AWS_OPERATION = r"/(create|run|launch|purchase|allocate|request|restore|delete|terminate|destroy|purge|deregister)-"
_TLDR_DESTROYS = r"\b(destroy|terminate|purge|wipe\w*|erase|shred|drop\w*|mkfs\S*|delete|prune)\b"
_TLDR_PROVISIONS = (
    r"^(aws|az|gcloud|doctl|eksctl|hcloud|linode-cli|terraform|tofu|pulumi|cdk|sam|serverless|flyctl|heroku)\b"
    r".*\b(create|apply|deploy|up|launch|scale)\b"
)


def records(source: str, name: str = "commands") -> list[dict]:
    with gzip.open(DATA / "gate" / source / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def reference(command: str) -> str:
    return hashlib.sha256(command.encode()).hexdigest()[:12]


def page(row: dict) -> str:
    return row.get("page") or row["path"]


def _candidates() -> list[tuple[list[dict], int]]:
    """Each source's examples that provision or destroy, and how many of them a draw takes."""
    aws = [row for row in records("awscli-examples") if re.search(_AWS_OPERATION, row["path"])]
    pattern = re.compile(f"{_TLDR_DESTROYS}|{_TLDR_PROVISIONS}")
    return [(aws, 130), ([row for row in records("tldr") if pattern.search(row["command"])], 70)]


def in_tuning_half(row: dict) -> bool:
    """Halves by a hash of the AWS service's name, or of the tldr page's without its platform."""
    name = row["page"].partition("/")[2] if "page" in row else row["path"].partition("/")[0]
    return int(reference(name), 16) % 2 == 0


def tuning() -> dict[str, str]:
    """Labelled commands by reference, from both halves. Rules were changed for their misses."""
    labelled = json.loads(TUNING_LABELS.read_text())["labels"]
    commands = (row["command"] for rows, _ in _candidates() for row in rows)
    return {reference(command): command for command in commands if reference(command) in labelled}


def held_out() -> dict[str, str]:
    """The other half's candidates whose seeded hashes sort first, from pages with no labelled tuning command."""
    used, drawn = tuning(), []
    for rows, size in _candidates():
        pages = {page(row) for row in rows if reference(row["command"]) in used}
        commands = {row["command"] for row in rows if page(row) not in pages and not in_tuning_half(row)}
        drawn += sorted(commands, key=lambda command: reference(_SEED + command))[:size]
    return {reference(command): command for command in drawn}


def main() -> None:
    print(f"{len(held_out())} commands are held out; gate_accuracy measures them.")
