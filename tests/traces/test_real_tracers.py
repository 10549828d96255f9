"""Traces that the real OpenTelemetry SDK and LangChain write during the test."""

import io
import json
import random
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace.export import ConsoleSpanExporter

from truerun.formats import ReadOptions, read, zstd
from truerun.formats.traces.otlp import spans_of_json, spans_of_protobuf
from truerun.formats.traces.span_run import run_of_trace

from support.spans import three_traces
from support.traces import calls, failures, outcomes, save, whole


def bodies(spans):
    return [encode_spans([span]).SerializeToString() for span in spans]


def prefixed(parts):
    return b"".join(len(part).to_bytes(4) + part for part in parts)


def console(spans):
    out = io.StringIO()
    ConsoleSpanExporter(out=out).export(spans)
    return out.getvalue().encode()


WRITERS = {
    "request": lambda spans: encode_spans(spans).SerializeToString(),
    "joined requests": lambda spans: b"".join(bodies(spans)),
    "collector protobuf": lambda spans: prefixed(bodies(spans)),
    "collector zstd": lambda spans: prefixed(map(zstd.compress, bodies(spans))),
    "collector lines": lambda spans: "\n".join(json.dumps(MessageToDict(encode_spans([s]))) for s in spans).encode(),
    "console": console,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_envelope_gives_the_same_runs(writer):
    spans = three_traces()
    Path("spans").write_bytes(WRITERS[writer](spans))
    runs = whole("spans")
    assert (outcomes(runs), len(calls(*runs)), failures(*runs)) == ("pfe", 6, 1)
    assert [message.role[0] for message in runs[0].messages] == list("uatata")
    assert (runs[0].id, runs[0].task, runs[0].model) == (f"{spans[0].context.trace_id:032x}", "refund", "m1")
    assert (runs[0].usage.input_tokens, runs[0].messages[2].content) == (30, "ok")
    assert "out of memory" in runs[2].error


def test_a_trace_without_content_says_so_and_keeps_its_calls():
    Path("spans.pb").write_bytes(WRITERS["request"](three_traces(content=False)))
    runs = whole("spans.pb")
    assert ([run.content_recorded for run in runs], len(calls(*runs))) == ([False] * 3, 6)


def test_spans_may_come_twice_and_in_any_order():
    request = encode_spans(three_traces()[:6])
    spans = list(spans_of_protobuf(request.SerializeToString()))
    assert spans == list(spans_of_json(MessageToDict(request)))
    expected = run_of_trace(spans)
    assert calls(expected) == ["refund"] * 2
    for seed in range(20):
        assert run_of_trace(random.Random(seed).sample(spans * 2, 12)) == expected


def test_a_cut_off_file_keeps_its_whole_batches():
    Path("spans.pb").write_bytes(WRITERS["joined requests"](three_traces())[:-5])
    runs = read("spans.pb")
    assert outcomes(runs) == "pfe"
    assert "cut off" in runs.problems[0].cause


def test_fields_can_name_any_attribute():
    Path("spans.pb").write_bytes(WRITERS["request"](three_traces()))
    assert whole("spans.pb", options=ReadOptions(fields={"domain": "truerun.task"}))[0].domain == "refund"


def test_langchain_runs_as_langsmith_holds_them():
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    def stock(item: int) -> str:
        """Count an item."""
        return "4"

    asked = [{"name": "stock", "args": {"item": item}, "id": f"c{item}"} for item in (1, "many")]
    model = Model(messages=iter([AIMessage("", tool_calls=asked), AIMessage("Four.")]))
    collector = RunCollectorCallbackHandler(_schema_format="original+chat")  # as the LangSmith tracer is set
    create_agent(model, [stock]).invoke({"messages": [("user", "How many?")]}, {"callbacks": [collector]})

    def plain(run):
        keys = ("id", "name", "run_type", "start_time", "end_time", "inputs", "outputs", "error", "extra")
        return {**{key: getattr(run, key) for key in keys}, "child_runs": [plain(child) for child in run.child_runs]}

    def encode(value):
        return value.model_dump() if hasattr(value, "model_dump") else str(value)

    (run,) = whole(save("run.json", json.loads(json.dumps(plain(collector.traced_runs[0]), default=encode))))
    assert (calls(run), failures(run), run.error) == (["stock", "stock"], 1, None)
    assert [message.role[0] for message in run.messages] == list("uatta")
