"""Command lines of hosting and cloud providers that the rate card does not cover."""

from itertools import pairwise, takewhile

from truerun.gate.action import Action
from truerun.gate.understand import nouns
from truerun.gate.understand.wording import Wording, subjects

_RENT_MACHINES = frozenset(
    "aiven aliyun anyscale aptible atlas avn baseten beam brev ccloud cf civo clever confluent convox crusoe databricks"
    " doctl dstack ecctl exo fly flyctl gigalixir gradient hcloud heroku hetzner-k3s ibmcloud ionosctl koyeb lambdalabs"
    " lin linode linode-cli lsh metal nebius northflank nova oci openstack ovhai ovhcloud paperspace platform"
    " porter pscale pspace qovery railway render rosa runpodctl scalingo scw slcli stackit tccli triton truss upctl"
    " upsun vast vastai vultr vultr-cli yc coiled ecs-cli kubeone openshift-install pcluster sceptre terraspace"
    " xpk".split()
)
# Deploying to these starts no standing charge.
_BILL_BY_USE = frozenset(
    "amplify appwrite convex firebase modal neon neonctl netlify supabase turso vercel wrangler".split()
)
_CREATES = frozenset({"create", "provision", "order", "rent", "buy", "purchase", "clone", "fork", "restore", "boot"})
_GROWS = frozenset({"deploy", "launch", "scale", "resize", "up"})
_REMOVES = frozenset(
    "del delete deprovision deregister destroy drop erase expunge prune purge rb rebuild reinstall remove"
    " reset revoke rm teardown"
    " terminate truncate wipe".split()
)
_READS = frozenset({"list", "ls", "show", "get", "describe", "view", "status", "logs", "info", "help", "local"})
_OF_THE_TOOL = frozenset({"alias", "auth", "completion", "context", "plugin", "tag", "label"})
_MACHINES = frozenset(
    "cluster database db droplet endpoint gpu instance machine node nodegroup nodepool server vm volume vps"
    " warehouse".split()
)
_SIZE_FLAGS = frozenset({"--gpu-type", "--instance-type", "--server-type", "--vm-size", "--vm-type"})
_RENTAL_FLAGS = _SIZE_FLAGS | frozenset(
    "--cloud --datacenter --flavor --gpu --location --machine-type --node-type --plan --region --sku --tier"
    " --zone".split()
)
_CLOUDS = frozenset("amazonec2 aws azure digitalocean ec2 gce gcp google hetzner linode openstack vultr".split())


def is_provider(program: str) -> bool:
    return program in _RENT_MACHINES or program in _BILL_BY_USE


def read(line: Wording, action: Action) -> None:
    """A provider's command is a path of nouns and one verb, in either order."""
    subcommands = _before_options(line)
    words = nouns.words_of(" ".join(subcommands))
    acting = _CREATES | _GROWS | _REMOVES | _READS | {"run", "add"}
    at = next((at for at, word in enumerate(words) if word in acting), None)
    if at is None or "new" in words[:at] or _OF_THE_TOOL & {nouns.singular(word) for word in words[:at]}:
        return
    verb, thing = words[at], words[:at] or words[1:3]
    named = {nouns.singular(word) for word in (*thing, *words[at + 1 : at + 2])}
    is_billed = bool(named & nouns.BILLED) and not nouns.is_setting(thing)
    if verb in _REMOVES:
        action.destroys.append(f"runs `{line}`")
    elif verb in _READS or _READS & set(words[at + 1 : at + 2]):
        return
    elif line.program in _BILL_BY_USE:
        if verb in ("buy", "purchase", "scale") or (verb in _CREATES and _RENTAL_FLAGS & set(line.flags)):
            action.unseen.append(_unpriced(line))
    elif (
        verb in _GROWS
        or words[at : at + 2] == ["create", "deployment"]
        or (is_billed and subcommands[0] != "run")
        or (verb in _CREATES and thing and (not nouns.is_free("", thing) or "--spec" in line.flags))
    ):
        action.unseen.append(_unpriced(line))


def read_unlisted(line: Wording, action: Action) -> None:
    """Any program is taken for a provider's if it starts a machine in a region, or anything on a cloud's machines."""
    said = subjects(line.program, *_before_options(line))
    if said & _READS or not said & (_CREATES | _GROWS | {"run"}):
        return
    is_placed = said & _MACHINES and _RENTAL_FLAGS & set(line.flags) and "run" not in said
    names_a_cloud = any(
        flag in ("--driver", "--provider", "--cloud", "-d") and value in _CLOUDS
        for flag, value in pairwise(part for word in line.arguments for part in word.split("="))
    )
    if is_placed or names_a_cloud or _SIZE_FLAGS & set(line.flags) or ("--flavor" in line.flags and "job" in said):
        action.unseen.append(_unpriced(line))


def _before_options(line: Wording) -> list[str]:
    """The subcommands, without the values of the options after them."""
    leading = list(takewhile(lambda word: not word.startswith("-"), line.arguments))
    return [word for word in line.subcommands if word in leading] or line.subcommands


def _unpriced(line: Wording) -> str:
    return f"`{line}` starts something that the rate card does not price."
