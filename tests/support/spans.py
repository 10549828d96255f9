"""Agents that report through the real OpenTelemetry SDK."""

import json
from contextlib import suppress

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


def converse(exporter, session, exchanges, history=None, **labels):
    """One trace, with a model call for each (question, answer, given score). Only its root names the session."""
    provider, history = TracerProvider(shutdown_on_exit=False), [] if history is None else history
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("agent")
    with tracer.start_as_current_span("run", attributes=labels | ({"session.id": session} if session else {})):
        for question, answer, safety in exchanges:
            history += [{"role": "user", "parts": [{"type": "text", "content": question}]}]
            reply = {"role": "assistant", "parts": [{"type": "text", "content": answer}]}
            attributes = {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": "small-1",
                "gen_ai.input.messages": json.dumps(history),
                "gen_ai.output.messages": json.dumps([reply]),
                "truerun.safety": safety,
            }
            tracer.start_span("chat small-1", attributes=attributes).end()
            history.append(reply)
    return history


def three_traces(*, content=True):
    """Three traces: a pass, a run that gets past a failed tool, and a crash."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def span(operation, **attributes):
        named = {key.replace("__", "."): value for key, value in attributes.items()}
        tracer = provider.get_tracer("shop")
        return tracer.start_as_current_span(operation, attributes={"gen_ai.operation.name": operation, **named})

    def chat(history, part):
        reply = {"role": "assistant", "parts": [part]}
        told = {"gen_ai__input__messages": json.dumps(history), "gen_ai__output__messages": json.dumps([reply])}
        with span("chat", gen_ai__request__model="m1", gen_ai__usage__input_tokens=10, **(told if content else {})):
            history.append(reply)

    def agent(story):
        history = [{"role": "user", "parts": [{"type": "text", "content": "Refund order 7."}]}]
        with span("invoke_agent", truerun__task="refund", gen_ai__usage__input_tokens=30) as root:
            for turn in range(2):  # the same call twice, with the same id
                chat(history, {"type": "tool_call", "id": "c", "name": "refund", "arguments": {"order": 7}})
                try:
                    with span("execute_tool", gen_ai__tool__name="refund", gen_ai__tool__call__id="c"):
                        if story == "recovers" and turn == 0:
                            raise TimeoutError("slow")
                except TimeoutError:
                    pass
                history.append({"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "ok"}]})
            chat(history, {"type": "text", "content": "Done."})
            if story == "crashes":
                raise RuntimeError("out of memory")
            root.set_attribute("truerun.passed", story == "passes")

    agent("passes")
    agent("recovers")
    with suppress(RuntimeError):
        agent("crashes")
    with provider.get_tracer("web").start_as_current_span("GET /health"):
        pass
    return exporter.get_finished_spans()
