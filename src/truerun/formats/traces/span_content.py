"""Where each convention keeps a span's prompt and reply, a tool's arguments and result, and the tools' schemas."""

from collections.abc import Iterable
from typing import Any

from truerun.formats.traces import dialects
from truerun.formats.traces.scalars import dig, first_of, mapping, unpacked
from truerun.formats.traces.spans import Attributes, Event, Kind

_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.input",
    "gcp.vertex.agent.tool_call_args",
    "tool_arguments",
    "ai.toolCall.args",
    "ai.toolCall.input",
)
_RESULTS = (
    "gen_ai.tool.call.result",
    "gen_ai.tool.output",
    "gcp.vertex.agent.tool_response",
    "tool_response",
    "ai.toolCall.result",
    "ai.toolCall.output",
)
_INPUTS = (
    "gen_ai.prompt",
    "gcp.vertex.agent.llm_request",
    "ai.prompt.messages",
    "ai.prompt",
    "input.value",
    "traceloop.entity.input",
    "langfuse.observation.input",
    "mlflow.spanInputs",
    "request_data",
)
_OUTPUTS = (
    "gen_ai.completion",
    "gcp.vertex.agent.llm_response",
    "pydantic_ai.all_messages",
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
    "mlflow.spanOutputs",
    "response_data",
    "final_result",
)


def content_of(attributes: Attributes, kind: Kind, events: Iterable[Event] = ()) -> tuple[Any, Any]:
    """What went into the span and what came out, from the most exact keys that it has."""
    told, replies = _event_messages([*events, *_embedded_events(attributes)])
    given, returned = attributes.get("gen_ai.input.messages"), attributes.get("gen_ai.output.messages")
    if kind is Kind.TOOL:
        arguments, result = first_of(attributes, *_ARGUMENTS, *_INPUTS), first_of(attributes, *_RESULTS, *_OUTPUTS)
        if not arguments:
            calls = [call.arguments for message in dialects.read(given, "user") for call in message.tool_calls]
            arguments = calls[0] if calls else next((item.get("content") for item in told), None)
        if result is None:
            result = next((message.content for message in dialects.read(returned or replies, "assistant")), None)
        return arguments, result
    spoken = {"content": first_of(attributes, "ai.response.text", "ai.response.object")}
    if spoken["content"] or attributes.get("ai.response.toolCalls"):
        returned = {"role": "assistant", **spoken, "tool_calls": attributes.get("ai.response.toolCalls")}
    return (
        given
        or _indexed_messages(attributes, "llm.input_messages.", "gen_ai.prompt.", role="user")
        or told
        or _value(attributes, _INPUTS),
        returned
        or _indexed_messages(attributes, "llm.output_messages.", "gen_ai.completion.", role="assistant")
        or replies
        or _value(attributes, _OUTPUTS),
    )


def _value(attributes: Attributes, keys: tuple[str, ...]) -> Any:
    """ADK writes "{}" where content is withheld."""
    return next((value for key in keys if (value := attributes.get(key)) not in (None, "", "{}")), None)


def _indexed(attributes: Attributes, *prefixes: str) -> list[Any]:
    """The list that keys such as "llm.tools.0.name" spell out."""
    keys = [key for key in attributes if key.startswith(prefixes)]
    for prefix in prefixes if keys else ():
        tree: dict[str, Any] = {}
        for key in keys:
            if key.startswith(prefix) and key[len(prefix) : len(prefix) + 1].isdecimal():
                *path, last = key[len(prefix) :].split(".")
                branch = tree
                for step in path:
                    if not isinstance(branch.get(step), dict):
                        branch[step] = {}
                    branch = branch[step]
                branch[last] = attributes[key]
        if isinstance(found := _with_lists(tree), list):
            return found
    return []


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict) or not tree:
        return tree
    if all(map(str.isdecimal, tree)):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    if len(tree) == 1 and tree.keys() <= {"message", "message_content", "tool_call", "tool", "json_schema"}:
        return _with_lists(*tree.values())
    if tree.keys() == {"message_content", "tool_call"}:  # a call in its place among the text
        return _with_lists(tree["tool_call"])
    return {key: _with_lists(value) if type(value) is dict else value for key, value in tree.items()}


def _indexed_messages(attributes: Attributes, *prefixes: str, role: str) -> list[dict[str, Any]]:
    messages = [{"role": role, **item} for item in _indexed(attributes, *prefixes) if isinstance(item, dict)]
    for message in messages:
        message["content"] = _blocks(first_of(message, "content", "contents"), message["role"])
    return messages


def _blocks(content: Any, role: Any) -> Any:
    """Content blocks that an attribute had to hold as JSON text."""
    if role == "tool" or not (isinstance(content, str) and content.startswith("[{")):
        return content
    parts = unpacked(content)
    keys = {"type", "text", "toolUse", "toolResult"}
    return (
        parts
        if isinstance(parts, list) and all(isinstance(part, dict) and part.keys() & keys for part in parts)
        else content
    )


def _embedded_events(attributes: Attributes) -> list[Event]:
    """Older Pydantic AI keeps its events in one attribute."""
    events = unpacked(first_of(attributes, "events", "all_messages_events"))
    return [(str(dig(event, "event.name")), mapping(event)) for event in events] if isinstance(events, list) else []


def _event_messages(events: list[Event]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    told, replies = [], []
    for name, details in events:
        body = mapping(details.get("gen_ai.event.content")) or details
        if name == "gen_ai.choice":
            message = body.get("message")
            reply = message if isinstance(message, dict) else {"content": _blocks(message, "assistant")}
            if not body.get("index"):
                replies.append({"tool_calls": body.get("tool_calls"), **reply, "role": "assistant"})
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            told.append({**body, "role": name.split(".")[1], "content": _blocks(body.get("content"), None)})
    return told, replies


def tool_schemas(attributes: Attributes) -> list[dict[str, Any]]:
    listed = first_of(attributes, "gen_ai.tool.definitions", "ai.prompt.tools")
    schemas = dialects.tool_schemas(listed or _indexed(attributes, "llm.tools.", "llm.request.functions."))
    for schema in schemas:
        if isinstance(parameters := dig(schema, "function", "parameters"), str):
            schema["function"]["parameters"] = mapping(parameters)
    return schemas
