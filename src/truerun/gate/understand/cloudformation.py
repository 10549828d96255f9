"""CloudFormation stacks."""

from collections.abc import Iterator
from typing import Any

from truerun.actions.shell_words import UNKNOWN
from truerun.gate.action import Action
from truerun.gate.understand import nouns
from truerun.gate.understand.catalogue import price
from truerun.gate.understand.fields import Fields, as_list, structured
from truerun.gate.understand.order import Order
from truerun.gate.understand.template_values import Resolver, load
from truerun.gate.understand.workspace import Workspace

_KNOWN_TRANSFORMS = ("AWS::Serverless", "AWS::LanguageExtensions", "AWS::SecretsManager")
_UNREAD = {
    "execute-change-set": "The change set that it carries out cannot be seen.",
    "create-stack-instances": "The stack set that it deploys cannot be seen.",
    "update-stack-set": "It deploys to accounts and regions that cannot be seen.",
}


def read_operation(operation: str, fields: Fields, region: str | None, workspace: Workspace, action: Action) -> bool:
    """False if the operation is left to the general rules."""
    group = _group(fields)
    if operation == "delete-stack":
        action.ends.append(group)
        action.destroys.append(f"deletes the stack {fields.text('stackname')} and what it holds")
    elif operation in _UNREAD:
        action.unseen.append(_UNREAD[operation])
    elif operation in ("create-stack", "update-stack", "deploy") and not fields.flag("noexecutechangeset"):
        body = fields.get("templatebody", "template")
        if path := fields.text("templatefile"):
            body = workspace.text(path, action)
        read_template(body, fields, region, workspace, action)
        if operation != "create-stack":
            action.replaces.append(group)
    else:
        return operation.endswith(("change-set", "deploy"))
    return True


def as_template(body: object) -> dict[str, Any] | None:
    if isinstance(body, dict):
        return body if isinstance(body.get("Resources"), dict) else None
    return load(body) if isinstance(body, str) and "Resources" in body else None


def read_template(body: object, call: Fields, region: str | None, workspace: Workspace, action: Action) -> None:
    """`call` holds the stack's name and parameters."""
    action.all_or_nothing = action.all_or_nothing and not call.flag("disablerollback")
    if (template := as_template(body)) is None:
        action.unseen.append("The stack's template cannot be read, so its cost is unknown.")
        return
    if not all(str(each).startswith(_KNOWN_TRANSFORMS) for each in as_list(template.get("Transform") or [])):
        action.unseen.append("A macro rewrites the template, so what it creates cannot be seen.")
    given = dict(_parameters(call.get("parameters", "parameteroverrides")))
    if UNKNOWN in given:
        given = dict.fromkeys(template.get("Parameters") or {}, UNKNOWN)
    resolver = Resolver(template, given, region or "us-east-1")
    declared = []
    for name, resource in template["Resources"].items():
        kind = resource.get("Type") if isinstance(resource, dict) else None
        if not isinstance(kind, str):
            action.unseen.append(f"The template's {name} is a loop or a module, which the gate does not expand.")
        elif "Condition" not in resource or resolver.holds(resource["Condition"]) is not False:
            fields = Fields(resolver.resolve(resource.get("Properties")))
            declared.append((kind, fields))
            if kind.endswith(("::LaunchTemplate", "::LaunchConfiguration")):
                workspace.launch_templates |= {name: fields, fields.text("launchtemplatename") or name: fields}
    for kind, fields in declared:
        vendor, service, noun = [*kind.split("::"), "", ""][:3]
        order = Order("aws", kind, fields, region, workspace)
        if vendor == "AWS":
            price(order, f"{service}/{noun}", service.lower(), nouns.words_of(noun))
        else:
            order.unknown()
        for resource in order.resources:
            resource.group = _group(call)
        action.resources += order.resources


def _group(call: Fields) -> str:
    return "aws/stack/" + (call.text("stackname") or "")


def _parameters(given: object) -> Iterator[tuple[str, Any]]:
    """From a list of ParameterKey and ParameterValue, Key=Value words, or a plain mapping."""
    if isinstance(given, list):
        for each in given:
            yield from _parameters(each)
    elif isinstance(given, dict):
        fields = Fields(given)
        if key := fields.text("parameterkey"):
            yield key, UNKNOWN if fields.flag("usepreviousvalue") else fields.text("parametervalue") or ""
        else:
            yield from _parameters(given["Parameters"]) if "Parameters" in given else given.items()
    elif isinstance(given, str):
        if given.lstrip().startswith(("[", "{", "ParameterKey=")) and (parsed := structured(given)) != given:
            yield from _parameters(parsed)
        else:
            key, equals, value = given.partition("=")
            yield key if equals else UNKNOWN, value
