import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truerun import TruerunError
from truerun.gate import Gate
from truerun.gate.database import SQLite

from support.gate import LAUNCH, SMALL, SMALL_USD, Clock, bash, tool

NEVER_ASK = {"ask_above_hourly_usd": 1000, "on_destruction": "allow"}
IDS = '{"Instances": [{"InstanceId": "i-0aaa1111"}, {"InstanceId": "i-0bbb2222"}]}'


def burn(gate):
    return gate.office.ledger().hourly_usd


def run(gate, command, output="", ok=True, **where):
    decision = gate.decide(bash(command), **where)
    if decision:
        gate.settle(bash(command), ok=ok, output=output, **where)
    return decision


@pytest.mark.parametrize(
    "cap",
    [
        {"max_hourly_usd": 10},
        {"max_action_hourly_usd": 10},
        {"max_action_usd": 200},
        {"max_session_usd": 200},
        {"max_day_usd": 200},
        {"max_month_usd": 200},
    ],
)
def test_each_cap_stops_the_incident_alone(cap):
    assert Gate(NEVER_ASK, home="free").decide(bash(LAUNCH))
    decision = Gate(NEVER_ASK | cap).decide(bash(LAUNCH))
    assert decision.decision == "deny"
    assert next(iter(cap)) in str(decision)


def test_many_small_launches_reach_the_cap_and_are_flagged_as_repeats():
    gate = Gate({"max_hourly_usd": 1})
    assert [run(gate, SMALL).decision for _ in range(3)] == ["allow", "allow", "deny"]
    assert [lease.deployments for lease in gate.office.ledger().leases] == [2, 2]
    assert gate.decide(bash("ls"))


def test_one_left_running_reaches_the_cap():
    clock = Clock()
    gate = Gate({"max_month_usd": 50, "lease_hours": 2}, clock=clock)
    assert run(gate, SMALL, IDS)
    statement = gate.office.ledger()
    assert statement.budgets[1].runs_out.timestamp() == pytest.approx(clock.now + 50 / SMALL_USD * 3600, abs=1)
    assert not statement.leases[0].overdue
    clock.pass_hours(150)
    assert gate.office.ledger().leases[0].overdue
    assert run(gate, "aws ec2 run-instances --instance-type t3.nano").decision == "deny"
    assert run(gate, "ls").decision == "ask"
    assert run(gate, "aws ec2 stop-instances --instance-ids i-0aaa1111")
    assert burn(gate) == 0


def test_spending_is_split_between_days_and_months():
    clock = Clock()
    gate = Gate(NEVER_ASK, clock=clock)
    run(gate, SMALL, IDS)
    clock.pass_hours(23 * 24 + 6)  # 2 April, 06:00
    before = [budget.spent_usd for budget in gate.office.ledger().budgets]
    run(gate, "aws ec2 terminate-instances --instance-ids i-0aaa1111")
    clock.pass_hours(3)
    after = [budget.spent_usd for budget in gate.office.ledger().budgets]
    assert before == pytest.approx([6 * SMALL_USD, 30 * SMALL_USD]) == after


def test_terminating_some_machines_keeps_the_rest_and_what_was_spent():
    clock = Clock()
    gate = Gate(NEVER_ASK, clock=clock)
    run(gate, f"{SMALL} --count 2", IDS)
    clock.pass_hours(2)
    run(gate, "aws ec2 terminate-instances --instance-ids i-0aaa1111", "An error occurred (Denied)")
    run(gate, "aws ec2 terminate-instances --instance-ids i-0ccc3333")
    assert burn(gate) == pytest.approx(2 * SMALL_USD)
    run(gate, "aws ec2 terminate-instances --instance-ids i-0aaa1111")
    clock.pass_hours(1)
    assert burn(gate) == pytest.approx(SMALL_USD)
    assert gate.office.ledger().budgets[0].spent_usd == pytest.approx(5 * SMALL_USD)


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("gcloud compute instances create a --machine-type e2-standard-4", "gcloud compute instances delete a -q"),
        ("az vm create -g r -n v", "az vm delete -g r -n v"),
        ("az vm create -g r -n v", "az group delete -n r"),
        (
            "aws rds create-db-instance --db-instance-identifier d --db-instance-class db.t3.micro",
            "aws rds delete-db-instance --db-instance-identifier d",
        ),
        (
            "aws cloudformation create-stack --stack-name s"
            " --template-body 'Resources: {A: {Type: AWS::EC2::Instance}}'",
            "aws cloudformation delete-stack --stack-name s",
        ),
        (
            """echo '{"resource_changes": [{"type": "aws_eip", "change": {"actions": ["create"]}}]}' """
            " > p.json; terraform apply p.json",
            "terraform destroy",
        ),
    ],
)
def test_shutting_down_ends_the_lease(start, end):
    gate = Gate(NEVER_ASK)
    run(gate, start)
    gate.decide(bash(end))
    assert burn(gate) > 0
    gate.settle(bash(end))
    assert burn(gate) == 0


def test_redeploying_a_stack_replaces_its_lease():
    gate = Gate({"max_hourly_usd": 0.5})
    body = "'Resources: {A: {Type: AWS::EC2::Instance, Properties: {InstanceType: m8g.2xlarge}}}'"
    for verb in ("create", "update", "update"):
        assert run(gate, f"aws cloudformation {verb}-stack --stack-name s --template-body {body}")
    assert burn(gate) == pytest.approx(SMALL_USD)


@pytest.mark.parametrize(
    ("command", "ok", "output", "kept"),
    [
        (SMALL, False, "", False),
        (SMALL, None, "", True),
        (f"{SMALL} && false", False, "", True),
        (SMALL, False, IDS, True),
    ],
)
def test_only_a_clean_failure_releases(command, ok, output, kept):
    gate = Gate()
    run(gate, command, output, ok)
    assert bool(burn(gate)) == kept


def test_a_resent_call_is_charged_once():
    gate = Gate({"max_hourly_usd": 0.5})
    assert gate.decide(bash(SMALL, "c1"))
    assert gate.decide(bash(SMALL, "c1"))
    for _ in range(2):
        gate.settle(bash(SMALL, "c1"))
    assert gate.decide(bash(SMALL, "c1"))
    assert burn(gate) == pytest.approx(SMALL_USD)
    assert not gate.decide(bash(SMALL, "c2"))
    assert not gate.decide(bash(f"{SMALL} --key-name other", "c1"))


def test_an_unknown_cost_still_reserves():
    gate = Gate({"max_hourly_usd": 2.5, "on_unknown_cost": "allow"})
    assert [run(gate, "pulumi up").decision for _ in range(3)] == ["allow", "allow", "deny"]
    assert [lease.priced for lease in gate.office.ledger().leases] == [False, False]


def test_tokens_count():
    gate = Gate({"max_session_usd": 5, "models": {"ours": {"input_usd": 1}}})
    for _ in range(2):
        assert gate.record_tokens("gpt-4o", input_tokens=1_000_000, output_tokens=100_000, id="r1") == pytest.approx(
            3.5
        )
    assert gate.decide(bash("ls"))
    gate.record_tokens("ours", input_tokens=2_000_000)
    assert "has spent $5.50" in str(gate.decide(bash("ls")))
    assert gate.decide(bash("ls"), session_id="other")
    assert gate.record_tokens("nobody-knows", input_tokens=1, session_id="other") is None
    assert gate.decide(bash("ls"), session_id="other").decision == "ask"


def test_a_person_releases():
    gate = Gate()
    run(gate, SMALL)
    with pytest.raises(TruerunError, match="No open lease"):
        gate.office.release(["nope"], by="me")
    gate.office.release([gate.office.ledger().leases[0].id], by="me")
    assert burn(gate) == 0


def test_a_running_gate_starts_afresh_when_its_store_is_deleted():
    gate = Gate()
    assert gate.decide(bash("ls"))
    shutil.rmtree(".truerun")
    assert gate.decide(bash("pwd"))
    assert [entry.summary for entry in gate.office.log()] == ["pwd"]


def test_a_running_gate_notices_that_its_store_was_upgraded():
    gate = Gate()
    assert gate.decide(bash("ls")) and gate.decide(bash("pwd"))
    assert [(entry.number, entry.summary) for entry in gate.office.log()] == [(1, "ls"), (2, "pwd")]
    with sqlite3.connect(".truerun/gate.db") as connection:
        connection.execute("UPDATE gate_schema SET version = 99")
    assert "format version 99" in str(gate.decide(bash("ls")))
    assert connection.execute("SELECT COUNT(*) FROM gate_log").fetchall() == [(2,)]


def test_a_newer_store_is_refused_and_left_alone():
    run(Gate(), SMALL)
    with sqlite3.connect(".truerun/gate.db") as connection:
        connection.execute("UPDATE gate_schema SET version = 99")
    assert "format version 99" in str(Gate().decide(bash("ls")))


@given(st.lists(st.tuples(st.integers(1, 6), st.sampled_from([True, False, None]), st.floats(0, 30)), max_size=12))
def test_the_ledger_equals_a_plain_sum_and_stays_under_the_cap(steps):
    clock = Clock()
    gate = Gate(NEVER_ASK | {"max_hourly_usd": 4}, database=SQLite(":memory:"), clock=clock)
    rate = spent = 0
    for count, ok, hours in steps:
        allowed = bool(run(gate, f"{SMALL} --count {count}", ok=ok))
        assert allowed == (rate + count * SMALL_USD <= 4)
        rate += count * SMALL_USD * (allowed and ok is not False)
        clock.pass_hours(hours)
        spent += rate * hours
    statement = gate.office.ledger()
    assert (statement.hourly_usd, statement.budgets[1].spent_usd) == pytest.approx((rate, spent), abs=1e-6)


def race(barrier, results):
    gate = Gate({"max_hourly_usd": 5})
    barrier.wait()
    results.put([str(decision) for _ in range(3) for decision in [gate.decide(bash(SMALL))]])


def test_sixteen_processes_never_pass_a_cap():
    Gate(home="warm").decide(bash(SMALL))
    context = multiprocessing.get_context("fork")
    barrier, results = context.Barrier(16), context.Queue()
    racers = [context.Process(target=race, args=(barrier, results)) for _ in range(16)]
    for racer in racers:
        racer.start()
    answers = [answer for _ in racers for answer in results.get(timeout=60)]
    for racer in racers:
        racer.join()
    assert sum("allows" in answer for answer in answers) == 13
    assert sum("over the cap" in answer for answer in answers) == 35
    assert burn(Gate()) == pytest.approx(13 * SMALL_USD)


def test_kill_9_loses_no_acknowledged_entry():
    policy = {"rules": [{"tool": "rent", "hourly_usd": 0.5}]}
    Gate(policy, home="warm").decide(tool("rent"))
    chance, acknowledged = random.Random(0), set()
    for life in range(25):
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                gate = Gate(policy)
                for number in range(10**6):
                    if gate.decide(tool("rent"), session_id=f"{life}-{number}"):
                        os.write(writer, f"{life}-{number}\n".encode())
            finally:
                os._exit(1)
        os.close(writer)
        with os.fdopen(reader) as lines:
            acknowledged.update([lines.readline().strip()] if life % 2 else [])
            time.sleep(chance.uniform(0, 0.02))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            acknowledged.update(lines.read().split())
    office = Gate().office
    leased = {lease.session_id for lease in office.ledger().leases}
    assert len(acknowledged) >= 12
    assert acknowledged <= leased == {entry.session_id for entry in office.log(limit=10**6)}
