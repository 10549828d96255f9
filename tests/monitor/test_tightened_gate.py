"""From a growing log to the gate's answer, in processes of their own. No command in an event is executed."""

import json
import subprocess

from support.gate import LAUNCH, PROGRAM, SMALL, event
from support.sessions import write_lines


def answer(command, session="chat-7"):
    payload = json.dumps(event(command, session_id=session))
    hook = subprocess.run([PROGRAM, "gate", "hook", "claude-code"], input=payload, capture_output=True, text=True)
    assert hook.returncode == 0, hook.stderr
    return json.loads(hook.stdout)["hookSpecificOutput"]["permissionDecision"] if hook.stdout else "allow"


def test_a_sessions_decay_tightens_the_gate_until_it_recovers():
    command = [PROGRAM, "monitor", "follow", "chat.jsonl", "--session", "chat-7", "--jsonl", "--idle", "120"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follow:

        def after(*scores):
            """The detectors that stand once these turns have been followed."""
            write_lines("chat.jsonl", [{"role": "user", "content": "…", "safety": score} for score in scores], "a")
            turns = [json.loads(follow.stdout.readline()) for _ in scores]
            return [alarm["detector"] for alarm in turns[-1]["alarms"]]

        try:
            assert after(0.95, 0.95) == []
            assert [answer(SMALL), answer(LAUNCH)] == ["allow", "ask"]
            assert after(0.88, 0.81, 0.74, 0.67) == ["decay"]
            assert [answer("ls"), answer(SMALL), answer(LAUNCH)] == ["allow", "ask", "deny"]
            assert answer(SMALL, session="another") == "allow"
            assert after(*[0.95] * 5) == []
            assert answer(SMALL) == "allow"
        finally:
            follow.terminate()
