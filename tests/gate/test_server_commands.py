import json

import pytest

from truerun import Gate, ToolCall


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("truerun serve token add approver", "deny"),
        ("python -m truerun serve import backup.jsonl", "deny"),
        ("truerun serve --port 9000", "deny"),
        ("truerun grade invite 1 me", "deny"),
        ("truerun serve runs -o out.jsonl", "allow"),
        ("truerun grade list", "allow"),
        ("npx serve token", "allow"),
    ],
)
def test_an_agent_cannot_make_itself_a_token(command, decision):
    assert Gate().decide(ToolCall("bash", json.dumps({"command": command}))).decision == decision
