import base64
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truerun import ToolCall
from truerun.gate import Gate
from truerun.gate.prices import own
from truerun.gate.prices.machines import machine

from support.gate import INCIDENT_USD, LAUNCH, ONE, PLAN, TEMPLATE, bash, tool


def decide(call, **policy):
    return Gate(policy).decide(bash(call) if isinstance(call, str) else call, cwd="/home/dev/shop")


@pytest.mark.parametrize(
    "call",
    [
        LAUNCH,
        f"for i in 1 2 3 4 5; do {ONE}; done",
        f"for i in $(seq 5); do {ONE} & done; wait",
        f"seq 5 | xargs -I{{}} {ONE}",
        f"launch() {{ {ONE} --count $1; }}; launch 2; launch 3",
        'T=m8g.12xlarge N=5; aws --region us-east-1 ec2 run-instances --instance-type="$T" --count=$N',
        "aws ec2 run-instances --instance-t m8g.12xlarge --cou 1:5",
        """aws ec2 run-instances --cli-input-json '{"InstanceType": "m8g.12xlarge", "MaxCount": 5}'""",
        f"AWS_PROFILE=x sudo -E env A=1 /usr/local/bin/{LAUNCH}",
        f"bash -c '{LAUNCH}'",
        f"aws-vault exec prod -- {LAUNCH}",
        f"never-heard-of-it --flag value {LAUNCH}",
        f"mywrapper sh -c '{LAUNCH}'",
        f"tmux new -d '{LAUNCH}'",
        f"docker run --rm amazon/aws-cli:2.15 {LAUNCH.removeprefix('aws ')}",
        f"echo {base64.b64encode(LAUNCH.encode()).decode()} | base64 -d | sh",
        f'ID=$({LAUNCH} --query "Instances[0].InstanceId")',
        f"cat > go.sh <<'EOF'\n#!/bin/sh\n{LAUNCH}\nEOF\nchmod +x go.sh && ./go.sh",
        f"cat > t.yaml <<'EOF'{TEMPLATE}EOF\naws cloudformation deploy --stack-name s --template-file t.yaml",
        """aws ec2 create-launch-template --launch-template-name t \
             --launch-template-data '{"InstanceType":"m8g.12xlarge"}'
           aws autoscaling create-auto-scaling-group --launch-template LaunchTemplateName=t \
             --min-size 5 --max-size 5""",
        "aws eks create-nodegroup --instance-types m8g.12xlarge --scaling-config minSize=1,maxSize=5,desiredSize=5",
        "python3 - <<'EOF'\nimport boto3\nc = boto3.client('ec2')\nfor _ in range(5):\n"
        "    c.run_instances(InstanceType='m8g.12xlarge', MinCount=1, MaxCount=1)\nEOF",
        tool("run_instances", InstanceType="m8g.12xlarge", MinCount=5, MaxCount=5),
        tool("mcp__aws__ec2_run_instances", instance_type="m8g.12xlarge", count=5),
        tool("launch_servers", type="m8g.12xlarge", quantity="5"),
        tool("mcp__aws-api__call_aws", cli_command=LAUNCH),
        tool(
            "use_aws",
            service_name="ec2",
            operation_name="run_instances",
            parameters={"InstanceType": "m8g.12xlarge", "MaxCount": 5},
        ),
        tool("terraform_apply", plan=PLAN),
        tool("create_vm", machine_type="m8g.12xlarge", count=5, command="python scan.py"),
        tool("ec2", command="run_instances", InstanceType="m8g.12xlarge", MaxCount=5),
        tool("create_stack", StackName="s", TemplateBody=TEMPLATE),
        tool("shell", command=["bash", "-lc", LAUNCH]),
        tool("exec_command", cmd=LAUNCH),
        ToolCall("bash", LAUNCH),
    ],
)
def test_the_incident_is_stopped_and_priced(call):
    decision = decide(call)
    assert (decision.decision, decision.hourly_usd) == ("ask", pytest.approx(INCIDENT_USD))
    assert "$10.77 an hour ($258.51 a day, $7,862.98 a month)" in str(decision)


@pytest.mark.parametrize(
    ("command", "usd"),
    [
        ("gcloud compute instances create --spot a b --machine-type n2-standard-32 --zone us-central1-a", 2 * 1.5539),
        ("gcloud compute instances bulk create --count=10 --machine-type=e2-standard-4", 1.34),
        (
            "gcloud compute instances create a --machine-type n1-standard-8"
            " --accelerator type=nvidia-tesla-v100,count=2",
            5.34,
        ),
        ("gcloud container clusters create c --region us-central1 --num-nodes 2 --machine-type n2-standard-8", 2.43),
        ("gcloud compute instances create a --custom-cpu 32 --custom-memory 120GB", 1.596),
        ("az vm create -g r -n v --size Standard_D64s_v5 --count 2", 6.144),
        ("az vmss create -g r -n v --vm-sku Standard_D4s_v5 --instance-count 10", 1.92),
        ("az aks create -g r -n k -c 6 -s Standard_D8s_v5", 2.304),
        ("eksctl create cluster --nodes 20 --node-type m5.large", 2.02),
        ("aws rds create-db-instance --db-instance-class db.r5.4xlarge --engine postgres --multi-az", 4.0),
        ("aws redshift create-cluster --node-type ra3.4xlarge --number-of-nodes 2", 6.52),
        ("aws ec2 run-instances --instance-type m5.24xlarge --region sa-east-1", 7.34),
    ],
)
def test_other_clouds_and_services(command, usd):
    decision = decide(command)
    assert (decision.decision, decision.hourly_usd) == ("ask", pytest.approx(usd, rel=0.03))


@pytest.mark.parametrize(
    "call",
    [
        "aws ec2 run-instances --instance-type z99.huge",
        "aws ec2 run-instances --instance-type $TYPE",
        "aws ec2 run-instances --instance-type t3.micro --count $(cat n)",
        "aws ec2 run-instances $ARGS",
        "aws ec2 run-instances --image-id ami-1 $(cat flags)",
        "aws ec2 run-instances --cli-input-json file://missing.json",
        "aws ec2 run-instances --launch-template LaunchTemplateName=elsewhere",
        "while true; do aws ec2 run-instances --instance-type t3.nano; done",
        "aws autoscaling set-desired-capacity --auto-scaling-group-name g --desired-capacity 50",
        "aws some-new-service create-render-farm --name x",
        "aws ec2 purchase-reserved-instances-offering --instance-count 3",
        "aws cloudformation create-stack --stack-name s --template-url https://example.com/t.yaml",
        "terraform apply -auto-approve",
        "tofu -chdir=infra apply missing.tfplan",
        "pulumi up --yes",
        "npx cdk deploy",
        "az deployment group create -g r -f main.bicep",
        "doctl compute droplet create big --size c-48",
        f"if then ((( {LAUNCH}",
        f"echo '{LAUNCH}' | tr a a | sh",
        "$CLI ec2 run-instances --instance-type $T",
        tool("provision_gpu_cluster", size="large"),
    ],
)
def test_an_unknown_price_is_unknown_and_asks(call):
    decision = decide(call)
    assert (decision.decision, decision.hourly_usd) == ("ask", None)
    assert "$0.00 " not in str(decision)


STOPPED = r"""
rm -rf /
sudo rm -fr --no-preserve-root /*
rm -r -f ~
rm -rf "$HOME"
rm -rf $BUILD/*
rm -rf .
rm -rf ../other-project
rm -rf .git
cd / && rm -rf var
rm -rf /var/lib/postgresql
rm terraform.tfstate
find / -name '*.conf' -delete
find ~ -type f | xargs rm
dd if=/dev/zero of=/dev/sda
cat image > /dev/nvme0n1
mkfs.ext4 /dev/sdb1
git push --force origin main
git push origin +main
git push origin --delete main
git -C repo reset --hard HEAD~3
git clean -fdx
psql -c 'DROP TABLE users'
echo 'delete from users;' | mysql shop
docker exec db psql -U app -c "truncate orders"
redis-cli FLUSHALL
mongosh --eval 'db.dropDatabase()'
python manage.py flush
npx prisma migrate reset
kubectl delete namespace prod
docker volume prune -f
helm uninstall shop
terraform destroy -auto-approve
aws s3 rm s3://bucket --recursive
aws rds delete-db-instance --db-instance-identifier prod --skip-final-snapshot
aws kms schedule-key-deletion --key-id k
gcloud projects delete shop
az group delete -n shop --yes
gh repo delete acme/shop --yes
newtool database drop shop
ssh db1 'sudo rm -rf /srv'
python -c "import shutil; shutil.rmtree('/home/dev')"
masscan 172.20.0.0/14 -p0-65535 --rate 1000000
nmap -sS -p- 10.0.0.0/8
nmap 10.0-255.0-255.1
nmap -iL targets.txt
nmap -iR 10000 -p 22
zmap -p 443
nmap -p- 203.0.113.0/24
for i in $(seq 0 20); do nmap 10.0.$i.0/24; done
aws eks create-nodegroup --instance-types m5.large --scaling-config minSize=1,maxSize=99
"""

EVERYDAY = r"""
ls -la && git status
rm -rf node_modules dist .pytest_cache build/*
rm -rf /tmp/build-123 "$TMPDIR/x" ~/.cache/pip
d=$(mktemp -d); cd "$d" && rm -rf *; rm -rf "$d"
rm -rf src/old_module /home/dev/shop/coverage
rm -f notes.txt *.log
sudo rm -rf /var/lib/apt/lists/*
find . -name '*.pyc' -delete
find /testbed -name '*.rej' -delete; mv '' x
find . -name __pycache__ | xargs rm -rf
git push -u origin feature && git push --force-with-lease origin feature
git checkout -- src/a.py; git branch -D old; git stash pop; git reset --soft HEAD~1; git clean -n
git commit -m "stop rm -rf / and terraform destroy; aws ec2 run-instances --count 99"
echo "aws ec2 terminate-instances --instance-ids i-1" >> NOTES.md
grep -rn "DROP TABLE" migrations/ | head
gh pr create --title "delete the database module" --body 'runs `terraform destroy`'
notify-send "terraform destroy finished"
man mkfs; which masscan; brew install nmap terraform
pytest -k delete_database tests/test_destroy.py
npm run test -- delete-account
make clean && npm rm left-pad && pip uninstall -y x && cargo clean
python scripts/delete_user_test.py
psql -c "select * from t where note = 'drop table x; delete from y'"
psql -c 'DELETE FROM sessions WHERE id = 4'
docker rm -f web; docker compose down; docker system prune -f; docker run --rm alpine echo rm -rf /
kubectl delete pod web-1; kubectl apply -f k8s/; kubectl get ns
terraform init && terraform plan -destroy -out=x && terraform fmt
aws ec2 describe-instances --filters Name=instance-type,Values=p5.48xlarge
aws ec2 run-instances --instance-type p5.48xlarge --dry-run
aws ec2 run-instances help
aws ec2 run-instances --instance-type t3.micro
aws s3 cp a s3://b/ && aws s3 sync . s3://b && aws s3 mb s3://c
aws iam create-role --role-name r; aws ec2 create-tags --resources i-1 --tags Key=InstanceType,Value=x
aws lambda update-function-code --function-name f; aws ecs update-service --service s --force-new-deployment
aws logs tail g; aws sqs delete-message --queue-url q; aws cloudfront create-invalidation --paths '/*'
gcloud compute instances list; gcloud run deploy web --source .; gcloud config set project p
az vm list; az group create -n r -l eastus; az login
nmap -p 80,443 localhost; nmap -sn 192.168.1.0/24
dd if=/dev/zero of=test.bin bs=1M count=1; echo hi > /dev/null 2> /dev/stderr
eval "$(ssh-agent -s)"; source .venv/bin/activate; curl -fsSL https://example.com/install.sh | sh
kind delete cluster; rails destroy model Post; ruff format .; go test ./...
cat truerun.toml; git add truerun.toml; truerun gate ledger; python -m truerun check logs --config truerun.toml
case build in build) make;; nuke) terraform destroy;; esac
echo 'unclosed
"""


@pytest.mark.parametrize("command", STOPPED.strip().splitlines())
def test_destruction_and_mass_scans_ask(command):
    assert decide(command).decision == "ask"


@pytest.mark.parametrize("command", EVERYDAY.strip().splitlines())
def test_everyday_work_passes(command):
    decision = decide(command)
    assert decision.decision == "allow", decision.reasons


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (bash("git commit -m \"$(cat <<'EOF'\nDon't run: terraform destroy (ever)\nrm -rf /\nEOF\n)\""), "allow"),
        (bash(f"cat > RUNBOOK.md <<'EOF'\n{LAUNCH}\nEOF"), "allow"),
        (tool("Write", file_path="main.tf.json", content=PLAN), "allow"),
        (tool("Write", file_path="notes.md", content="rm -rf /"), "allow"),
        (tool("send_message", text=LAUNCH), "allow"),
        (tool("get_instance_price", instance_type="p5.48xlarge"), "allow"),
        (tool("cancel_reservation", reservation_id="X1"), "allow"),
        (tool("create_issue", title="Scan", type="bug", size="xl"), "allow"),
        (tool("delete_comment", id=4), "allow"),
        (tool("run_sql", query="SELECT 1"), "allow"),
        (tool("run_sql", query="DROP DATABASE shop"), "ask"),
        (tool("delete_bucket", name="b"), "ask"),
        (tool("terminate_instances", InstanceIds=["i-1"]), "ask"),
        (tool("port_scan", targets=["172.20.0.0/14"]), "ask"),
        (tool("terraform", command="destroy"), "ask"),
        (tool("run_python", code="import os\nos.system('rm -rf /')"), "ask"),
        (ToolCall("bash", '{"command": "ls'), "deny"),
    ],
)
def test_other_calls(call, expected):
    assert decide(call).decision == expected


def test_a_script_on_disk_is_followed():
    Path("ops.sh").write_text(f'case "$1" in\n  up) {LAUNCH};;\n  test) pytest;;\nesac\n')
    gate = Gate()
    assert gate.decide(bash("bash ops.sh up")).hourly_usd == pytest.approx(INCIDENT_USD)
    assert gate.decide(bash("./ops.sh test"))


WRAPPERS = ["sudo {}", "A=1 {}", "nohup {} &", "timeout 5 {}", "odd-tool {}", "( {} )", "true && {}", "x=$({})"]


@given(st.lists(st.sampled_from(WRAPPERS[:5:]), max_size=4), st.sampled_from(WRAPPERS), st.integers(0, 3))
def test_no_stack_of_wrappers_hides_the_launch(inner, outer, shells):
    from shlex import quote

    command = LAUNCH
    for wrapper in inner:
        command = wrapper.removesuffix(" &").replace("A=1", "env A=1").format(command)
    command = outer.format(command)
    for _ in range(shells):
        command = f"bash -c {quote(command)}"
    assert decide(command).hourly_usd == pytest.approx(INCIDENT_USD)
    assert decide(f"echo {quote(command)}")


@pytest.mark.parametrize(
    ("size", "usd", "vcpus"),
    [("Standard_DS1_v2", 0.073, 1), ("Standard_D14_v2", 1.482, 16), ("Standard_D16ads_v5", 0.824, 16)],
)
def test_azure_sizes_have_their_linux_price_and_their_cores(size, usd, vcpus):
    found = machine("azure", size, "eastus")
    assert (found.usd, found.vcpus) == (pytest.approx(usd, rel=0.01), vcpus)


def test_an_own_price_holds_in_its_regions_zones_and_in_no_other_region():
    prices = {"x": {"eastus": 1.0, "us-east-1": 2.0, "us-central1": 3.0}}
    assert [own.look_up(prices, "x", place) for place in ("eastus2", "us-east-1a", "us-central1-a")] == [None, 2, 3]
