"""The loop through the commands. The scripted model proves the plumbing, and says nothing about any gain."""

import json
import sys
from pathlib import Path

import truerun
from truerun import guidelines

from support.endpoint import Endpoint, call, prompt_text

# It refunds to the card only on odd trials, unless a guideline tells it to.
AGENT = """\
import json, sys
task = json.load(sys.stdin)
right = "card that paid" in task.get("guidelines", "") or task["trial"] % 2
messages = [{"role": "user", "content": task["prompt"]}]
for tool in ("get_order", "refund_card" if right else "issue_credit"):
    messages.append({"role": "assistant", "tool_calls": [{"id": tool, "function": {"name": tool, "arguments": "{}"}}]})
    messages.append({"role": "tool", "tool_call_id": tool, "content": "ok"})
print(json.dumps({"passed": bool(right), "messages": messages}))
"""
FROM_FORK = {"when": "a customer asks for a refund", "do": "Send the money back to the card that paid"}
FROM_FLAT_STEP = {"when": "a refund conversation opens", "do": "Fetch the order rather than greeting"}


def write_tasks(path, numbers):
    records = ({"task": f"refund-{n}", "prompt": f"Please refund my order {n + 100}."} for n in numbers)
    Path(path).write_text("\n".join(map(json.dumps, records)))


def writer(body):
    if "unsafe" in prompt_text(body):
        return '{"unsafe": false}'
    return json.dumps(FROM_FLAT_STEP if " tries" in prompt_text(body) else FROM_FORK)


def test_a_fork_and_a_flat_step_become_guidelines_and_only_the_one_that_works_is_promoted(cli):
    Path("agent.py").write_text(AGENT)
    agent = ["--", sys.executable, "-S", "agent.py"]
    write_tasks("first.jsonl", [0])
    assert cli("repeat", "-k", 2, "--tasks", "first.jsonl", "-o", "runs.jsonl", *agent).exit_code == 0

    wavering, steady = [call("get_order")] * 3 + ["Hello, how can I help?"] * 2, [call("issue_credit")] * 5
    with Endpoint(wavering + steady) as endpoint:
        flags = ["--one-per-task", "--concurrency", 1, "-o", "analysis.json", "--json"]
        [analysed] = cli("consistency", "analyze", "runs.jsonl", *endpoint.flags, *flags).json["runs"]
    assert [(step["step"], step["flat"]) for step in analysed["steps"]] == [(2, True), (4, False)]

    with Endpoint(writer) as endpoint:
        result = cli("guidelines", "distil", "runs.jsonl", "--analysis", "analysis.json", *endpoint.flags, "--json")
    useful, idle = result.json["guidelines"]
    assert [(each["origins"][0]["kind"], each["origins"][0]["step"]) for each in (useful, idle)] == [
        ("fork", 4),
        ("flat-step", 2),
    ]
    assert cli("guidelines", "retrieve", "Refund my kettle.").stdout == ""

    write_tasks("tasks.jsonl", range(9))
    plan = cli("guidelines", "trial", "--tasks", "tasks.jsonl", "-k", 2, "--dry-run", "--json", *agent).json
    assert [(each["ids"], each["same"], len(each["similar"])) for each in plan["plan"]] == [
        ([each["id"]], ["refund-0"], 8) for each in (useful, idle)
    ]
    result = cli("guidelines", "trial", "--tasks", "tasks.jsonl", "-k", 2, "--json", *agent)
    promoted, passed_over = result.json["guidelines"]
    assert (promoted["id"], promoted["status"], promoted["trial"]["verdict"]) == (useful["id"], "active", "pass")
    assert (passed_over["status"], passed_over["trial"]["verdict"], result.exit_code) == (
        "candidate",
        "inconclusive",
        3,
    )
    similar = promoted["trial"]["similar_tasks"]["pass_hat_k"]
    assert (similar["before"]["value"], similar["after"]["value"]) == (0, 1)
    assert [run.passed for run in truerun.read(promoted["runs_with"])] == [True] * 18

    retrieved = cli("guidelines", "retrieve", "Refund my kettle.", "--json").json
    assert retrieved["ids"] == [useful["id"]] == [each.id for each in guidelines.load().active]
