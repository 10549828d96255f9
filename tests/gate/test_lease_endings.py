"""A lease ends when its own resource does, and no sooner."""

import pytest

from truerun import Gate
from truerun.gate.database import SQLite

from support.gate import SMALL, SMALL_USD, Clock, bash

END = "aws ec2 terminate-instances --instance-ids i-aaaa1111"
DISK = "--block-device-mappings 'DeviceName=/dev/sda1,Ebs={VolumeSize=730,VolumeType=gp3%s}'"


def burning_after(*calls):
    gate = Gate({"on_destruction": "allow", "ask_above_hourly_usd": 99}, database=SQLite(":memory:"))
    for command, output in calls:
        assert gate.decide(bash(command))
        gate.settle(bash(command), output=output)
    return gate.office.ledger().hourly_usd


@pytest.mark.parametrize(
    "command",
    [
        f"echo '{END}' | at now + 8 hours",
        f"echo '0 3 * * * {END}' | crontab -",
        f"(sleep 8h; {END}) &",
        f"sleep 3600 && {END} &",
        f"nohup sh -c 'sleep 3600; {END}' > /dev/null 2>&1 &",
        "aws ssm delete-association --instance-id i-aaaa1111 --name x",
        "aws ssm deregister-managed-instance --instance-id i-aaaa1111",
    ],
)
def test_a_machine_that_still_runs_still_counts(command):
    assert burning_after((SMALL, "i-aaaa1111"), (command, "")) == pytest.approx(SMALL_USD)


@pytest.mark.parametrize(
    ("start", "output", "end"),
    [
        (SMALL, "i-aaaa1111", f"sleep 5 && {END}"),
        (SMALL, "i-aaaa1111", f"{END} & wait"),
        (f"{SMALL} {DISK % ''}", "i-aaaa1111", END),
        ("aws ec2 allocate-address", "eipalloc-12ab", "aws ec2 release-address --allocation-id eipalloc-12ab"),
        ("eksctl create cluster c", "", "eksctl delete cluster --name c"),
        ("gcloud compute instances create w-{01..02}", "", "gcloud compute instances delete w-01 w-02"),
    ],
)
def test_what_is_shut_down_stops_counting(start, output, end):
    assert burning_after((start, output)) > 0
    assert burning_after((start, output), (end, "")) == 0


def test_a_disk_that_outlives_its_machine_still_counts():
    start = f"{SMALL} {DISK % ',DeleteOnTermination=false'}"
    assert burning_after((start, "i-aaaa1111"), (END, "")) == pytest.approx(0.08)


def test_each_id_goes_to_the_machine_that_it_was_printed_for():
    script = f"aws ec2 run-instances --instance-type p4d.24xlarge; {SMALL}"
    left = [burning_after((script, "i-aaaa1111\ni-bbbb2222"), (END, "")) for _ in range(12)]
    assert left == pytest.approx([SMALL_USD] * 12)


@pytest.mark.parametrize(("output", "allowed", "machines"), [("i-aaaa111{}", 2, 2), ("i-aaaa1111", 5, 1)])
def test_a_reused_call_id_is_charged_whenever_it_starts_new_machines(output, allowed, machines):
    clock, call, passed = Clock(), bash(SMALL, id="call_0"), 0
    gate = Gate({"max_hourly_usd": 1}, clock=clock)
    for turn in range(5):
        clock.pass_hours(0.1)
        if gate.decide(call):
            gate.settle(call, output=output.format(turn))
            passed += 1
    assert (passed, gate.office.ledger().hourly_usd) == (allowed, pytest.approx(machines * SMALL_USD))
