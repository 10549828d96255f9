"""Shapes of spans and exports that the public samples lack."""

import csv
import json
from pathlib import Path

import pytest

from truerun.errors import InputError
from truerun.formats import ReadOptions
from truerun.formats.traces import dialects
from truerun.model import Usage

from support.traces import calls, failures, outcomes, save, whole

USER = {"role": "user", "content": "Hi"}
ASKS = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": '{"a":1}'}}]}
ANSWER = {"role": "tool", "tool_call_id": "c", "content": "x"}


def span(number, attributes, trace="a1", **more):
    times = {"start_time": 1000 + 2 * number, "end_time": 1001 + 2 * number}
    return {"trace_id": trace, "span_id": f"b{number}", "name": "s", "attributes": attributes, **times, **more}


def llm(given, returned):
    return {"openinference.span.kind": "LLM", "input.value": json.dumps(given), "output.value": json.dumps(returned)}


@pytest.mark.parametrize(
    "reply",
    [
        {"choices": [{"message": ASKS}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "ls", "input": {"a": 1}}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"functionCall": {"name": "ls", "args": {"a": 1}}}]}}]},
        {"output": {"message": {"role": "assistant", "content": [{"toolUse": {"name": "ls", "input": {"a": 1}}}]}}},
        [{"toolCallId": "c", "toolName": "ls", "input": '{"a":1}'}],
        {"object": "response", "output": [{"type": "function_call", "name": "ls", "arguments": '{"a":1}'}]},
        {"type": "ai", "data": {"content": "", "tool_calls": [{"name": "ls", "args": {"a": 1}}]}},
    ],
)
def test_a_call_in_any_dialect(reply):
    (message,) = dialects.read(json.dumps(reply), "assistant")
    assert [(call.name, call.parsed_arguments()) for call in message.tool_calls] == [("ls", {"a": 1})]


def test_a_call_that_a_later_trace_only_repeats_counts_once():
    later = span(2, llm([USER, ASKS, ANSWER], "Done"), trace="a2")
    first, second = whole(save("spans.json", [later, span(1, llm([USER], ASKS))]))
    assert (calls(first), calls(second)) == (["ls"], [])
    assert calls(*whole(save("alone.json", [later]))) == ["ls"]


def test_content_in_events():
    used = json.dumps([{"toolUse": {"toolUseId": "c", "name": "ls", "input": {}}}])
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": '[{"text": "Hi"}]'}},
        {"name": "gen_ai.choice", "attributes": {"message": used}},
    ]
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ls", "error.type": "Timeout"}
    (run,) = whole(
        save("s.json", {"spans": [span(1, {"gen_ai.operation.name": "chat"}, events=events), span(2, tool)]})
    )
    assert (run.messages[0].content, calls(run), failures(run), run.error) == ("Hi", ["ls"], 1, None)


def test_content_in_log_records():
    def typed(**values):
        return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]

    ids = {"traceId": "a1", "spanId": "b1"}
    chat = {**ids, "name": "chat", "attributes": typed(**{"gen_ai.operation.name": "chat"})}
    log = {**ids, "eventName": "gen_ai.choice", "body": {"kvlistValue": {"values": typed(message="Hello")}}}
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [log]}]}]}
    (run,) = whole(save("all.jsonl", logs, {"resourceSpans": [{"scopeSpans": [{"spans": [chat]}]}]}))
    assert [message.content for message in run.messages] == ["Hello"]


def test_indices_sort_as_numbers_and_parents_may_form_a_ring():
    keys = {f"llm.input_messages.{n}.message.content": str(n) for n in sorted(range(12), key=str)}
    (run,) = whole(save("s.json", [span(1, {"openinference.span.kind": "LLM", **keys}, parent_span_id="b1")]))
    assert [message.content for message in run.messages] == [str(n) for n in range(12)]


def observation(number, kind, **more):
    start = f"2026-01-01 00:00:0{number}.000000"
    return {"id": f"o{number}", "trace_id": "t", "type": kind, "start_time": start, "parent_observation_id": "", **more}


OBSERVATIONS = [
    observation(1, "GENERATION", name="m", level="DEFAULT", input=json.dumps([USER]), output=json.dumps(ASKS)),
    observation(2, "TOOL", name="ls", level="ERROR", input='{"a": 1}', output=""),
]


def test_langfuse_export_to_storage_joins_its_tables():
    save("x/observations/day.jsonl", *OBSERVATIONS)
    trace = {"id": "t", "timestamp": "2026-01-01", "name": "n", "tags": [], "project_id": "p"}
    save("x/traces/day.jsonl", {**trace, "metadata": {"task_id": "t7"}})
    score = {"trace_id": "t", "name": "helpful", "value": 1, "source": "API", "data_type": "BOOLEAN"}
    save("x/scores/day.jsonl", score)
    (run,) = whole("x")
    assert (run.id, run.task, calls(run), failures(run), run.outcome) == ("t", "t7", ["ls"], 1, "unscored")
    assert outcomes(whole("x", options=ReadOptions(scorer="helpful"))) == "p"
    assert not whole("x/traces/day.jsonl")[0].content_recorded


def test_langfuse_as_csv_as_a_page_and_without_content():
    with Path("o.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, OBSERVATIONS[0])
        table.writeheader()
        table.writerows(OBSERVATIONS)
    assert calls(*whole("o.csv")) == calls(*whole(save("page.json", {"data": OBSERVATIONS, "meta": {}}))) == ["ls"]
    bare = [{**row, "input": None, "output": None} for row in OBSERVATIONS]
    (run,) = whole(save("bare.json", {"trace": {"id": "t", "input": "Hi"}, "observations": bare}))
    assert (run.content_recorded, calls(run)) == (False, ["ls"])


def test_langsmith_experiment():
    root = {"run_id": "r", "trace_id": "r", "run_type": "chain", "inputs": {"q": "Hi"}, "reference_example_id": "e1"}
    crashed = {**root, "run_id": "s", "trace_id": "s", "error": "Boom"}
    runs = whole(save("runs.jsonl", {**root, "feedback_stats": {"correct": {"n": 1, "avg": 1.0}}}, crashed))
    assert (outcomes(runs), {run.task for run in runs}) == ("pe", {"e1"})


def test_responses_that_continue_each_other_are_one_run():
    call = {"type": "function_call", "call_id": "c", "name": "ls", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "c", "output": "x"}

    def exchange(name, given, output, **more):
        response = {"object": "response", "id": name, "output": output, "usage": {"input_tokens": 5}}
        return {"request": {"model": "m", "input": given, **more}, "response": response}

    done = [{"role": "assistant", "content": "Done"}]
    other = {"role": "user", "content": "Other"}
    path = save(
        "log.jsonl",
        exchange("a", [USER], [call]),
        exchange("b", [other], [call]),
        exchange("c", [result], done, previous_response_id="a"),
        exchange("d", [other, call, result], done),
    )
    assert [(run.id, len(run.messages), run.usage.input_tokens) for run in whole(path)] == [("a", 4, 10), ("b", 4, 10)]
    assert calls(*whole(save("items.json", [USER, call, result]))) == ["ls"]


def test_a_tool_whose_clock_runs_late_is_still_one_call():
    tool = {"gen_ai.tool.name": "ls", "gen_ai.tool.call.id": "c", "error.type": "Timeout"}
    spans = [span(1, llm([USER], ASKS)), span(2, llm([USER, ASKS, ANSWER], "Done")), span(3, tool)]
    (run,) = whole(save("s.json", spans))
    assert (calls(run), failures(run)) == (["ls"], 1)


def test_a_time_that_cannot_be_read_is_named():
    with pytest.raises(InputError, match="14/02/2026"):
        whole(save("s.json", [span(1, llm([USER], ASKS), start_time="14/02/2026 10:00")]))


def test_langsmith_bulk_export():
    import duckdb

    row = {"trace_id": "r", "start_time": "2026-01-01 00:00:00", "parent_run_id": None}
    model = {
        **row,
        "id": "r",
        "run_type": "llm",
        "inputs": json.dumps({"messages": [USER]}),
        "outputs": json.dumps(ASKS),
    }
    save("rows.jsonl", model)
    duckdb.sql("COPY (SELECT * FROM 'rows.jsonl') TO 'runs.parquet'")
    assert calls(*whole("runs.parquet")) == ["ls"]


def test_langfuse_batch_export_with_json_cells_and_score_columns():
    row = {"id": "t", "timestamp": "2026-01-01T00:00:00.000Z", "name": "n", "tags": ["a"], "bookmarked": False}
    rows = [{**row, "input": "Hi", "correct": [0]}, {**row, "id": "u", "input": "", "correct": ""}]
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(map(json.dumps, each.values()) for each in rows)])
    for path in ("t.csv", save("t.json", rows)):
        runs = whole(path)
        assert ([run.id for run in runs], outcomes(runs)) == (["t", "u"], "fu")
        assert runs[0].metadata["scores"] == {"correct": 0}


def test_langfuse_parquet_with_maps_and_zoned_times():
    import duckdb

    duckdb.sql(
        "COPY (SELECT 'o' id, 't' trace_id, 'GENERATION' \"type\", TIMESTAMPTZ '2026-01-01 00:00:00+00' start_time,"
        " MAP {'input': 6, 'input_cache_read': 4} usage_details, 0.5::DECIMAL(18, 12) total_cost,"
        " MAP {'dataset_item_id': 'd1'} metadata, 'Hi' \"output\") TO 'o.parquet'"
    )
    (run,) = whole("o.parquet")
    assert (run.task, run.usage.input_tokens, run.usage.cached_tokens, run.usage.cost_usd) == ("d1", 10, 4, 0.5)


def test_a_score_of_the_trace_comes_before_one_of_a_step():
    score = {"trace_id": "t", "name": "correct", "source": "API", "data_type": "NUMERIC"}
    of_step = {**score, "observation_id": "o1", "value": 1, "timestamp": "2026-01-03"}
    assert outcomes(whole(save("a.jsonl", *OBSERVATIONS, of_step))) == "p"
    assert outcomes(whole(save("b.jsonl", *OBSERVATIONS, of_step, {**score, "value": 0}))) == "f"


@pytest.mark.parametrize(
    "used",
    [
        {"input": 60, "input_cache_read": 40, "output": 10, "total": 110},
        {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}},
    ],
)
def test_spans_of_the_langfuse_sdk(used):
    own = {"type": "generation", "model.name": "m", "usage_details": json.dumps(used), "cost_details": '{"input": 2}'}
    attributes = {f"langfuse.observation.{key}": value for key, value in own.items()}
    (run,) = whole(save("s.json", [span(1, {**attributes, "langfuse.trace.metadata.task_id": '"t7"'})]))
    assert (run.task, run.model) == ("t7", "m")
    assert run.usage == Usage(input_tokens=100, output_tokens=10, cached_tokens=40, cost_usd=2, seconds=1)


@pytest.mark.parametrize(("start", "tokens"), [(1003, 100), (1010, 200)])
def test_a_request_that_two_tracers_record_side_by_side_counts_once(start, tokens):
    chat = {"gen_ai.operation.name": "chat", "gen_ai.response.id": "r", "gen_ai.usage.input_tokens": 100}
    spans = [span(1, chat, end_time=1006), span(2, chat, start_time=start, end_time=start + 1)]
    assert whole(save("s.json", spans))[0].usage.input_tokens == tokens


def test_a_call_among_openinference_contents_is_no_text():
    reply = {
        "contents.0.message_content.text": "Looking.",
        "contents.1.message_content.type": "tool_use",
        "contents.1.tool_call.function.name": "ls",
        "tool_calls.0.tool_call.function.name": "ls",
    }
    keys = {f"llm.output_messages.0.message.{key}": value for key, value in reply.items()}
    (run,) = whole(save("s.json", [span(1, {"openinference.span.kind": "LLM", **keys})]))
    assert (run.messages[0].content, calls(run)) == ("Looking.", ["ls"])


@pytest.mark.parametrize(
    "result", ["Error: gone", '"Error: gone"', '{"output":"Error: gone"}', '[{"text": "Error: gone"}]']
)
def test_a_result_loses_its_tracers_wrapping(result):
    (run,) = whole(save("s.json", [span(1, {"gen_ai.tool.name": "ls", "gen_ai.tool.call.result": result})]))
    assert (run.messages[1].content, failures(run)) == ("Error: gone", 1)
