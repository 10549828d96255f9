"""Messages in whatever shape a framework handed to its tracer.

Known are OpenAI's (chat and Responses), Anthropic's, Gemini's, Bedrock's, LangChain's, the Vercel AI SDK's
and OpenTelemetry's own. A tracer stores any value, so an unknown shape is no error: it holds no messages.
"""

from typing import Any

from truerun.formats import chat
from truerun.formats.traces import response_items
from truerun.formats.traces.scalars import dig, first_of, text, unpacked
from truerun.formats.traces.tool_results import tool_result
from truerun.model import Message, ToolCall

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "chatbot", "tool-call"), "assistant"),
    **dict.fromkeys(("tool", "function", "tool-response", "ipython"), "tool"),
}
_CALL_PARTS = {"tool_call", "tool-call", "tool_use", "function_call", "server_tool_use", "server_tool_call"}
_RESULT_PARTS = ("tool_call_response", "tool_result", "tool-result")
_CONVERSATIONS = ("messages", "contents", "message", "new_message", "prompt", "prompts", "input", "output")
_WITHHELD = ("__REDACTED__", "<elided>", "")


def read(value: Any, role: str) -> list[Message]:
    """The messages in a span's input or output. Plain text is a message of `role`."""
    body = unpacked(value)
    if isinstance(body, str):
        return [] if body.strip() in _WITHHELD else [Message(role, body)]
    if isinstance(body, list):
        return _from_list(body, role)
    return _from_object(body, role) if isinstance(body, dict) else []


def read_or_quote(value: Any, role: str) -> list[Message]:
    """As `read`, but data of an unknown shape becomes the text of one message."""
    body = unpacked(value)
    if isinstance(body, str) or not body:
        return read(body, role)
    return read(body, role) or [Message(role, chat.text_of(body))]


def tool_schemas(value: Any) -> list[dict[str, Any]]:
    tools = unpacked(value)
    found: list[Any] = []
    for tool in map(unpacked, tools if isinstance(tools, list) else ()):
        if isinstance(tool, dict):
            found += first_of(tool, "function_declarations", "functionDeclarations") or [tool]
    return chat.read_tools(tool for tool in found if "name" in tool or "function" in tool)


def _from_list(items: list[Any], role: str) -> list[Message]:
    if items and all(map(_is_part, items)):
        return _message(role, {"parts": items})
    if len(items) == 2 and isinstance(items[0], str) and items[0] in _ROLES:  # LangChain's (role, text)
        return _message(_ROLES[items[0]], {"content": items[1]})
    messages: list[Message] = []
    for item in items:
        if _is_response_item(item):
            response_items.add_item(messages, item)
        else:
            messages += read(item, role)
    return messages


def _from_object(body: dict[str, Any], role: str) -> list[Message]:
    if body.get("lc") and isinstance(body.get("kwargs"), dict):
        kind = str((body.get("id") or [""])[-1])
        return _from_object({"type": kind, **body["kwargs"]}, role)
    if _is_response_item(body):
        return response_items.read_items([body])
    if own_role := _role(body):
        return _message(own_role, body["data"] if isinstance(body.get("data"), dict) else body)
    for key in ("choices", "candidates", "generations"):
        if isinstance(body.get(key), list) and body[key]:
            choice = body[key][0]
            return read(choice[0] if isinstance(choice, list) and choice else choice, "assistant")
    if isinstance(body.get("content"), dict) and "parts" in body["content"]:
        return _from_object(body["content"], role)
    if body.keys() & {"parts", "tool_calls", "toolCalls"} or isinstance(body.get("content"), list):
        return _message(role, body)
    for key in _CONVERSATIONS:
        if body.get(key) and (messages := read(body[key], role)):
            return _instructions(body) + messages if role == "user" else messages
    return _message(role, {"parts": [body]}) if _is_part(body) else []


def _instructions(request: dict[str, Any]) -> list[Message]:
    keys = ("system", "instructions", "system_instruction", "systemInstruction")
    config = request.get("config")
    found = first_of(request, *keys) or (first_of(config, *keys) if isinstance(config, dict) else None)
    return [Message("system", message.content) for message in read(found, "system")]


def _role(body: dict[str, Any]) -> str | None:
    named = body.get("role")
    if named is None and body.keys() & {"content", "data"}:
        named = body.get("type")
    if not isinstance(named, str):
        return None
    # Also "MessageRole.USER" and "AIMessageChunk".
    word = named.lower().rpartition(".")[2].removesuffix("chunk").removesuffix("message")
    return _ROLES.get(word) or ("user" if "role" in body else None)


def _is_response_item(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and str(item.get("type")) in response_items.KINDS
        and (item["type"] != "reasoning" or "summary" in item)
    )


def _is_part(item: Any) -> bool:
    if not isinstance(item, dict) or item.keys() & {"role", "message"} or _is_response_item(item):
        return False
    kind = str(item.get("type"))
    return (
        kind in ("text", "thinking", "reasoning", *_CALL_PARTS, *_RESULT_PARTS)
        or isinstance(item.get("text"), str)
        or bool(item.keys() & {"toolName", "toolUse", "toolResult", "function_call", "functionCall"})
        or bool(dig(item, "function", "arguments"))
    )


def _message(role: str, body: dict[str, Any]) -> list[Message]:
    content = first_of(body, "parts", "content", "contents", "blocks", "text")
    if role == "tool" and not (isinstance(content, list) and any(map(_result_part, content))):
        if dig(content, "type") == "function" or dig(content, "input_schema"):
            return []  # Langfuse lists LangChain's tool schemas as messages
        call_id = first_of(body, "tool_call_id", "toolCallId") or dig(body, "additional_kwargs", "tool_call_id")
        failed = body.get("status") == "error" or body.get("is_error") is True
        return [tool_result(content, call_id or body.get("id"), body.get("name"), failed or None)]
    texts, thoughts, calls, results = [], [], [], []
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict) or part.get("type") == "text":
            texts.append(_words(part))
        elif result := _result_part(part):
            results.append(result)
        elif call := _call_part(part):
            calls.append(call)
        elif part.get("thought") is True or str(part.get("type")).endswith(("reasoning", "thinking")):
            thoughts.append(chat.text_of(first_of(part, "thinking", "reasoning", "text", "content", "summary") or None))
        else:
            texts.append(_words(part))
    texts = [words for words in texts if words not in _WITHHELD]
    message = Message(role, "\n".join(texts), _listed_calls(body) or tuple(calls))
    message.reasoning = "\n".join(filter(None, thoughts)) or text(body.get("reasoning_content"))
    spoken = [message] if message.content or message.tool_calls or message.reasoning else []
    return spoken + results if role == "assistant" else results + spoken


def _words(part: Any) -> str:
    if not isinstance(part, dict):
        return chat.text_of(part)
    kind = part.get("type")
    if kind in (None, "text") and (kind or part.keys() & {"text", "content"}):
        return chat.text_of(first_of(part, "text", "content"))
    if kind in ("blob", "uri") or first_of(part, "inline_data", "inlineData", "file_data"):
        return f"[{part.get('modality') or 'file'}]"
    return chat.text_of([part])


def _listed_calls(body: dict[str, Any]) -> tuple[ToolCall, ...]:
    listed = unpacked(first_of(body, "tool_calls", "toolCalls") or dig(body, "additional_kwargs", "tool_calls"))
    calls = [*(listed if isinstance(listed, list) else ()), *(body.get("invalid_tool_calls") or ())]
    if not calls and (only := body.get("function_call") or dig(body, "additional_kwargs", "function_call")):
        calls = [only]
    return tuple(call for item in map(unpacked, calls) if isinstance(item, dict) and (call := _call(item)))


def _call_part(part: dict[str, Any]) -> ToolCall | None:
    if isinstance(inner := first_of(part, "function_call", "functionCall", "toolUse"), dict):
        return _call(inner)
    return _call(part) if str(part.get("type")) in _CALL_PARTS or part.keys() & {"toolName", "function"} else None


def _call(item: dict[str, Any]) -> ToolCall | None:
    body = item["function"] if isinstance(item.get("function"), dict) else item
    name = first_of(body, "name", "toolName", "tool_name")
    arguments = chat.arguments_text(first_of(body, "arguments", "args", "input", "tool_kwargs"))
    call_id = first_of(item, "call_id", "toolCallId", "toolUseId", "tool_call_id", "id")
    return ToolCall(str(name), arguments, text(call_id)) if name else None


def _result_part(part: Any) -> Message | None:
    if not isinstance(part, dict):
        return None
    body = first_of(part, "function_response", "functionResponse", "toolResult")
    if not isinstance(body, dict):
        if not str(part.get("type")).endswith(_RESULT_PARTS):
            return None
        body = part
    value = first_of(body, "response", "result", "content", "output")
    failed = first_of(body, "is_error", "isError") is True or body.get("status") == "error"
    if isinstance(value, dict) and value.keys() == {"type", "value"}:  # the Vercel AI SDK
        failed, value = failed or str(value["type"]).startswith("error"), value["value"]
    call_id = first_of(body, "tool_use_id", "toolCallId", "toolUseId", "tool_call_id", "id")
    return tool_result(value, call_id, first_of(body, "name", "toolName"), failed or None)
