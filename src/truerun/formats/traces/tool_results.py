"""What a tool returned, and the marks by which frameworks say that it failed."""

import re
from typing import Any

from truerun.formats import chat
from truerun.formats.traces.scalars import first_of, text, unpacked
from truerun.model import Message

# Pydantic AI and LangGraph end the text of a rejected call so.
_RETRY_REQUESTS = ("Fix the errors and try again.", "Please fix your mistakes.")
# Codex opens a command's result with a few lines of its own.
_CODEX_OPENINGS = ("Chunk ID:", "Wall time:", "Exit code:", "Process exited with code")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_ENVELOPE_KEYS = re.compile(r'"(?:isError|is_error|tool_call_id|content|exit_code|exitCode|returncode)"')


def tool_result(value: Any, call_id: Any = None, name: Any = None, failed: bool | None = None) -> Message:
    """A tool's message. LangChain's and MCP's envelopes are taken off, and their verdicts kept."""
    body = unpacked(value) if isinstance(value, str) and _ENVELOPE_KEYS.search(value) else value
    if isinstance(body, dict) and body.get("lc") and "kwargs" in body:
        body = body["kwargs"]
    elif isinstance(body, dict) and body.get("type") == "tool" and isinstance(body.get("data"), dict):
        body = body["data"]
    if isinstance(body, dict):
        # A status of success says only that the tool did not raise, so it leaves the question open.
        if first_of(body, "isError", "is_error") is True or body.get("status") == "error":
            failed = True
        elif not failed and type(code := first_of(body, "exit_code", "exitCode", "returncode")) is int:
            failed = code != 0
        is_mcp = isinstance(body.get("content"), list) and body.keys() & {"isError", "is_error"}
        if "content" in body and ("tool_call_id" in body or is_mcp or len(body) == 1):
            value, call_id = body["content"], call_id or body.get("tool_call_id")
    content = chat.text_of(value)
    if content[-80:].rstrip().endswith(_RETRY_REQUESTS):
        failed = True
    elif failed is None and content.startswith(_CODEX_OPENINGS) and (code := stated_exit_code(content)) is not None:
        failed = code != 0
    return Message("tool", content, tool_call_id=text(call_id), name=text(name), is_error=failed)


def stated_exit_code(content: str) -> int | None:
    stated = _EXIT_CODE.search(content[:400].partition("\nOutput:")[0])
    return int(stated[1]) if stated else None
