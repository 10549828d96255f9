"""The `aws` command line."""

from typing import Any

from truerun.actions.shell import UNKNOWN, Command
from truerun.gate.action import Action
from truerun.gate.policy import Policy
from truerun.gate.understand.options import last, split
from truerun.gate.understand.workspace import Workspace

_GLOBAL_VALUED = (
    *("--region", "--profile", "--output", "--endpoint-url", "--query", "--color", "--ca-bundle"),
    *("--cli-read-timeout", "--cli-connect-timeout", "--cli-binary-format"),
)
_EMULATORS = ("http://localhost:4566", "http://127.0.0.1:4566")  # LocalStack
_READS = ("describe", "list", "get", "batch-get", "search", "wait", "help", "ls", "lookup", "head", "validate")
# The command line accepts any unique prefix of an option.
_OFTEN_ABBREVIATED = ("--count", "--instance-type", "--max-count", "--min-count", "--recursive")


def read(command: Command, policy: Policy, workspace: Workspace, action: Action) -> None:
    words = command.words[1:]
    operands, general = split(words, _GLOBAL_VALUED)
    if len(operands) < 2 or operands[1].startswith(_READS) or operands[2:3] == ["help"]:
        return
    service, operation = operands[:2]
    if "--generate-cli-skeleton" in general or "--dryrun" in general:
        return
    endpoint = last(general, "--endpoint-url") or command.environment.get("AWS_ENDPOINT_URL") or ""
    if endpoint.rstrip("/") in _EMULATORS:
        return
    if UNKNOWN in operation:
        action.unseen.append("The AWS operation is only known at run time.")
    elif service == "s3":
        _read_s3(operation, operands[2:], general, action)
    else:
        from truerun.gate.understand.aws import read_operation
        from truerun.gate.understand.fields import UNREAD, Fields, may_hide_options

        loose, options = split(words[words.index(operation) + 1 :], lambda name: True, greedy=True)
        values = _values(options, workspace, action)
        # An unknown word may stand for options, which then may say anything.
        trailing = [word for given in options.values() for word in given[1:]]
        is_unread = any(word.startswith(UNKNOWN) for word in loose) or values.get("cli-input") == UNKNOWN
        if operation.startswith("run") and (is_unread or any(word.startswith(UNKNOWN) for word in trailing)):
            has_room = is_unread or may_hide_options(options)
            values = {"--instance-type": UNKNOWN} | ({"--count": UNKNOWN} if has_room else {}) | values
        elif is_unread or may_hide_options(options):
            values[UNREAD] = True
        if "--no-dry-run" in values:
            values.pop("--dry-run", None)
        environment = command.environment
        region = last(general, "--region") or environment.get("AWS_REGION") or environment.get("AWS_DEFAULT_REGION")
        read_operation(service, operation, Fields(values), region, policy, workspace, action)


def _values(options: dict[str, list[str]], workspace: Workspace, action: Action) -> dict[str, Any]:
    from truerun.gate.understand.fields import structured

    values: dict[str, Any] = {}
    for name, given in options.items():
        name = next((full for full in _OFTEN_ABBREVIATED if len(name) > 4 and full.startswith(name)), name)
        texts = [
            workspace.text(text.partition("://")[2], action) or UNKNOWN
            if text.startswith(("file://", "fileb://"))
            else text
            for text in given
        ]
        if name in ("--template-body", "--user-data"):
            values[name] = " ".join(texts)
        elif name == "--parameter-overrides":
            values[name] = texts
        else:
            parsed = [structured(text) for text in (texts[-1:] if name in _OFTEN_ABBREVIATED else texts)]
            values[name] = parsed[0] if len(parsed) == 1 else parsed or True
    whole = values.pop("--cli-input-json", None) or values.pop("--cli-input-yaml", None)
    if whole is None:
        return values
    return (whole if isinstance(whole, dict) else {"cli-input": UNKNOWN}) | values


def _read_s3(operation: str, operands: list[str], options: dict[str, list[str]], action: Action) -> None:
    target = next((each for each in reversed(operands) if each.startswith("s3://")), " ".join(operands[:1]))
    if operation in ("rm", "rb"):
        action.destroys.append(
            f"deletes {target}" + (" and all under it" if options.keys() & {"--recursive", "--force"} else "")
        )
    elif operation == "sync" and "--delete" in options:
        action.destroys.append("deletes whatever the target of the sync has and its source lacks")
