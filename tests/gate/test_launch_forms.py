"""Counts, sizes and unread options in the forms that agents write."""

import pytest

from truerun import Gate

from support.gate import INCIDENT_USD, ONE, bash, tool

SIZE = "m8g.12xlarge"
POOL = "aws eks create-nodegroup --cluster-name c --nodegroup-name n"


def decide(call, **policy):
    return Gate(policy).decide(bash(call) if isinstance(call, str) else call, cwd="/home/dev/shop")


@pytest.mark.parametrize(
    "call",
    [
        f"for zone in {{a..e}}; do {ONE}; done",
        f"for n in $(seq -f 'w-%02g' 1 5); do {ONE}; done",
        f'N=(a b c d e); for n in "${{!N[@]}}"; do {ONE}; done',
        f"N=(a b c d e); {ONE} --count ${{#N[@]}}",
        tool("launch", instances=[{"instance_type": SIZE, "count": 2}, {"instance_type": SIZE, "count": 3}]),
        *(tool("launch", instanceType=SIZE, **{key: 5}) for key in ("desired_count", "num_workers", "amount")),
        tool("manage_instances", action="create", instance_type=SIZE, count=5),
        tool("compute", command="compute_vm_create", parameters={"instance-type": SIZE, "count": 5}),
        tool("find_and_launch_instances", instance_type=SIZE, count=5),
        tool("new_vm", size=SIZE, count=5),
    ],
)
def test_five_machines_are_counted(call):
    assert decide(call).hourly_usd == pytest.approx(INCIDENT_USD)


@pytest.mark.parametrize(
    "call",
    [
        f"{POOL} --cli-input-json file://absent.json",
        f'{POOL} --scaling-config "$SCALING"',
        f"{POOL} $OPTIONS",
        "aws ec2 run-instances --instance-type t3.micro --image-id ami-1 $OPTIONS",
        "aws dynamodb create-table --cli-input-json file://absent.json",
        "gcloud compute instances create a $OPTIONS",
        "gcloud container clusters create c --enable-autoprovisioning --max-cpu 900",
        "gcloud infra-manager deployments apply d --local-source .",
        "az vm create -g r -n v $OPTIONS",
        "az vmss update -g r -n v --set sku.capacity=100",
        f"N=($(cat names)); {ONE} --count ${{#N[@]}}",
        tool("mcp__terraform__create_run", workspace_name="w"),
    ],
)
def test_what_cannot_be_read_is_not_taken_for_the_default(call):
    decision = decide(call)
    assert (decision.decision, decision.hourly_usd) == ("ask", None)


@pytest.mark.parametrize(
    "call",
    [
        "gcloud container clusters create c -z us-central1-a -m n2-standard-32",
        "gcloud container clusters create c --enable-autoscaling --total-max-nodes 100",
        "gcloud compute instances create a --machine-type e2-small --create-disk size=20TB,type=pd-ssd",
        "az vm create -g r -n v --size Standard_B1s --data-disk-sizes-gb 16000 16000",
        f"{POOL} --instance-types p4d.24xlarge --scaling-config minSize=0,maxSize=20,desiredSize=0",
        f"""awk 'BEGIN {{ system("{ONE}") }}'""",
        f"fd -e json -x {ONE}",
        tool("create_cluster", pools=[{"machine_type": "e2-small"}, {"machine_type": "a2-highgpu-8g", "count": 4}]),
        tool("new_relic_delete_application", id=1),
    ],
)
def test_the_dear_part_is_seen(call):
    assert decide(call).decision == "ask"


@pytest.mark.parametrize(
    "call",
    [
        "aws ec2 run-instances --instance-type t3.micro --image-id $AMI --security-group-ids $A $B",
        "aws iam create-role --cli-input-json file://absent.json",
        "gcloud compute instances create $A $B --machine-type e2-micro",
        "az vm create -g $GROUP -n $NAME --size Standard_B1s",
        tool("mcp__terraform__create_run", workspace_name="w", run_type="plan_only"),
        tool("manage_instances", action="list", instance_type=SIZE),
    ],
)
def test_a_variable_where_no_option_fits_and_a_look_pass(call):
    assert decide(call).decision == "allow"


def test_the_envelope_holds_for_the_most_that_a_group_may_grow_to():
    call = f"{POOL} --instance-types t3.nano --scaling-config minSize=1,maxSize=50,desiredSize=1"
    assert "100 vCPUs for a task that needs at most 8." in decide(call, envelope={"vcpus": 8}).reasons
