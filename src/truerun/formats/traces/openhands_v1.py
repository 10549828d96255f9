"""The events of the OpenHands SDK, version 1."""

from collections.abc import Iterable
from typing import Any

from truerun.formats import chat
from truerun.formats.source import Source
from truerun.formats.traces import scalars
from truerun.formats.traces.openhands_v0 import accumulated_usage
from truerun.formats.traces.scalars import dig, first_of, mapping, nanoseconds, text
from truerun.formats.traces.tool_results import tool_result
from truerun.model import Message, Run, ToolCall


def is_event(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and record.get("source") in ("agent", "user", "environment", "hook")
        and str(record.get("kind")).endswith(("Event", "Condensation", "Observation"))
    )


def read_events(events: Iterable[tuple[str, Any]], source: Source) -> Run:
    """From each event with its place."""
    run, moments = Run(), []
    replies: dict[str, Message] = {}
    for place, event in events:
        with source.reading(place):
            moments.append(nanoseconds(event.get("timestamp")))
            if event["kind"] == "ActionEvent":
                _add_action(run, event, replies)
            elif event["kind"] == "ACPToolCallEvent":
                _add_delegated_call(run, event, replies)
            else:
                _add_other(run, event, event["kind"])
    run.usage = chat.add_usage(run.usage, scalars.elapsed(moments))
    return run


def add_stats(run: Run, stats: Any) -> None:
    """Take the running totals of each model that the conversation uses."""
    if accounts := list(mapping(dig(stats, "usage_to_metrics")).values()):
        run.usage = scalars.best_usage(chat.add_usage(*map(accumulated_usage, accounts)), run.usage)
        run.model = text(dig(accounts[0], "model_name")) or run.model


def _add_action(run: Run, event: dict[str, Any], replies: dict[str, Message]) -> None:
    """Parallel calls are one event each, and share the id of their reply."""
    written = mapping(event.get("tool_call"))
    arguments = first_of(written, "arguments") or dig(written, "function", "arguments") or event.get("action")
    call = ToolCall(str(event["tool_name"]), chat.arguments_text(arguments), text(event.get("tool_call_id")))
    reply_id = text(event.get("llm_response_id"))
    if reply_id in replies and run.messages[-1] is replies[reply_id]:
        replies[reply_id].tool_calls += (call,)
        return
    reply = Message(
        "assistant", chat.text_of(event.get("thought")), (call,), reasoning=text(event.get("reasoning_content"))
    )
    run.messages.append(reply)
    run.error = None
    if reply_id:
        replies[reply_id] = reply


def _add_delegated_call(run: Run, event: dict[str, Any], replies: dict[str, Message]) -> None:
    """An agent that OpenHands drives over ACP reports a call anew at each change of its status."""
    call_id = str(event["tool_call_id"])
    call = ToolCall(str(event.get("tool_kind") or event["title"]), chat.arguments_text(event.get("raw_input")), call_id)
    if call_id not in replies:
        replies[call_id] = Message("assistant", tool_calls=(call,))
        run.messages.append(replies[call_id])
    elif event.get("raw_input"):
        replies[call_id].tool_calls = (call,)
    if event.get("status") in ("completed", "failed"):
        failed = event.get("is_error") or event["status"] == "failed"
        run.messages.append(tool_result(first_of(event, "raw_output", "content"), call_id, failed=failed or None))


def _add_other(run: Run, event: dict[str, Any], kind: str) -> None:
    if kind in ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation"):
        observed = mapping(event.get("observation"))
        content = first_of(observed, "content", "output") or first_of(event, "error", "rejection_reason")
        # The terminal sets is_error only when it could not run the command. -1 is one that still runs.
        failed = (
            kind != "ObservationEvent"
            or bool(observed.get("is_error") or observed.get("error"))
            or observed.get("exit_code") not in (None, 0, -1)
        )
        call_id, name = text(event.get("tool_call_id")), text(event.get("tool_name"))
        run.messages.append(Message("tool", chat.text_of(content), tool_call_id=call_id, name=name, is_error=failed))
    elif kind == "MessageEvent":
        said = event["llm_message"]
        run.messages += chat.read_messages([{key: said.get(key) for key in ("role", "content", "reasoning_content")}])
        run.error = None if said.get("role") == "assistant" else run.error
    elif kind == "SystemPromptEvent":
        run.messages.append(Message("system", chat.text_of([event["system_prompt"]])))
        run.tools = chat.read_tools(tool for tool in event.get("tools") or () if tool.keys() & {"name", "function"})
    elif kind == "ConversationErrorEvent":
        run.error = f"{event.get('code')}: {event.get('detail')}"
    elif kind == "ConversationStateUpdateEvent":
        add_stats(run, event.get("value") if event.get("key") == "stats" else dig(event, "value", "stats"))
        if (event.get("key"), event.get("value")) == ("execution_status", "error"):
            run.error = run.error or "error"
