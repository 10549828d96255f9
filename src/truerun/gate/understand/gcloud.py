"""Google Cloud's command lines: gcloud, gsutil and bq."""

from truerun.actions.shell import UNKNOWN, Command
from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand.cloud_verbs import read_verb, verb_at
from truerun.gate.understand.databases import destructive_statement
from truerun.gate.understand.fields import UNREAD, from_options
from truerun.gate.understand.options import has, last, split
from truerun.gate.understand.order import Order
from truerun.gate.understand.workspace import Workspace

_SWITCHES = (
    *("--no-", "--enable-", "--shielded-", "--preemptible", "--spot", "--async", "--quiet", "-q", "--can-ip-forward"),
    *("--deletion-protection", "--recursive", "-r", "--log-http", "--confidential-compute", "--force"),
)
_SHORT = {"-m": "--machine-type", "-z": "--zone"}
_LOCAL = frozenset({"config", "auth", "components", "help", "topic", "emulators", "info"})


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    if command.program != "gcloud":
        _read_storage(command, action)
        return
    operands, options = split(command.words[1:], lambda name: not name.startswith(_SWITCHES))
    operands = operands[1:] if operands[:1] in (["alpha"], ["beta"]) else operands
    if not operands or operands[0] in _LOCAL or options.keys() & {"--dry-run", "-h"}:
        return
    if operands[:3] == ["sql", "backups", "restore"]:
        action.destroys.append("restores a backup over a database")
    if operands[:3] == ["infra-manager", "deployments", "apply"]:
        action.unseen.append("It applies Terraform code without a plan that the gate can read.")
    if "--delete-unmatched-destination-objects" in options:
        action.destroys.append("deletes whatever the target of the sync has and its source lacks")
    if statement := destructive_statement(last(options, "--ddl", "--sql") or ""):
        action.destroys.append(f"runs {statement}")
    at = 2 if operands[0] == "dataflow" and operands[2:3] == ["run"] else verb_at(operands)
    if not at:
        return
    path, verb, names = operands[:at], operands[at], operands[at + 1 :]
    fields = from_options({_SHORT.get(name, name): values for name, values in options.items()})
    if any(name.startswith(UNKNOWN) for name in names[1:]) and not fields.get("machinetype"):
        fields.values[UNREAD] = True
    if "--flags-file" in options or any(name.startswith(UNKNOWN + "…") for name in names):
        fields.values.setdefault("count", UNKNOWN)
    if "--predefined-names" in options:
        fields.values.setdefault("count", (last(options, "--predefined-names") or "").count(",") + 1)
    region = last(options, "--zone", "-z", "--region", "--location")
    order = Order("gcp", " ".join(["gcloud", *path, verb]), fields, region, workspace)
    read_verb(order, "gcloud", path, verb, names, action)


def _read_storage(command: Command, action: Action) -> None:
    operands, options = split(command.words[1:], ("-o", "-h", "--project_id", "--location"))
    if not operands or "--dry_run" in options:
        return
    if operands[0] in ("rm", "rb", "truncate") or (
        operands[0] == "rsync" and has(options, "d") and not has(options, "n")
    ):
        action.destroys.append(f"{command.program} {operands[0]} deletes from {operands[-1]}")
    elif operands[0] == "load" and "--replace" in options:
        action.destroys.append("bq load --replace erases the table first")
    elif operands[0] in ("mk", "update") and "--slots" in options:
        action.unseen.append("It reserves BigQuery slots, which the rate card does not price.")
    elif operands[0] == "query" and (statement := destructive_statement(operands[-1])):
        action.destroys.append(f"runs {statement}")
