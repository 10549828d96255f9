"""What the name of a cloud resource says about it. This is the general path behind the catalogue."""

import re

BILLED = frozenset(
    "accelerator appliance balancer bastion broker cache capacity circuit cluster compute database db deployment"
    " desktop directory disk domain droplet endpoint environment filesystem firewall fleet gateway gpu host hsm"
    " instance interconnect job kubernete lb linode machine node nodegroup nodepool notebook offering pod pool postgre"
    " redi replica reservation server throughput tpu vm vmss volume warehouse workspace workstation".split()
)
"""Bills by the hour, whether or not it is used."""

SETTINGS = frozenset(
    "access acl action activation alarm alert alias annotation approval assignment association attachment attribute"
    " authorization authorizer binding block comment concurrency condition config configuration constraint context cor"
    " credential dashboard delegation destination encryption entry extension filter flag grant hook integration"
    " invalidation invitation label lifecycle link listener lock logging mapping member membership message metadata"
    " method metric monitor notification option override peering permission policy preference probe property"
    " registration response route rule schedule scope session setting share subscriber subscription tag tagging target"
    " token trigger var variable watch webhook website whitelist".split()
)
"""Free, and made again in a moment."""

_ALWAYS_FREE = frozenset({"policy", "rule", "tag", "association", "parameter"})
_FREE = SETTINGS | frozenset(
    "account address-pool api app application artifact branch bucket budget bus case catalog cert certificate"
    " change channel check client code commit component contact dataset definition device document event export"
    " feature file folder function group handle identity image import interface invite item key layer list log map"
    " mesh model namespace network nic nsg object organization pair parameter password pipeline plan point port"
    " portfolio preset principal product profile project provider query queue record registry report repo repository"
    " request resource role router schema secret set snapshot source sp stage store subnet subnetwork table template"
    " thing ticket topic type unit upload url user vault version view vnet vpc wan workflow zone".split()
)
_PAY_PER_USE = frozenset(
    "accessanalyzer acm amplify apigateway apigatewayv2 appconfig applicationautoscaling appmesh athena backup budgets"
    " ce certificatemanager chime cloudfront cloudtrail cloudwatch codeartifact codebuild codecommit codedeploy"
    " codepipeline cognito cognitoidentity cognitoidp config configservice deploy ecr ecrpublic events eventbridge"
    " firehose glacier greengrass greengrassv2 iam identitystore iot iotanalytics iotevents iotwireless"
    " kinesisfirehose kms lambda logs organizations pinpoint pubsub ram resourcegroups route53 s3 s3api s3control"
    " scheduler secretsmanager serverless servicecatalog servicediscovery ses sesv2 sfn sns sqs ssm sso ssoadmin"
    " stepfunctions sts support swf waf wafregional wafv2 workdocs xray ad monitoring"
    " devops functions keyvault pipelines repos sshkey".split()
)
_FREE_PHRASES = (
    *("internet gateway", "customer gateway", "local network gateway", "mount target", "endpoint service"),
    *("default vpc", "default subnet", "state machine", "service account", "storage account", "storage container"),
    *("ecs cluster", "project service", "for rbac", "db cluster endpoint", "dms endpoint", "efs file system"),
    *("compute firewall", "backend service", "http proxy", "https proxy", "private endpoint", "logging sink"),
)
# Billed, though the service or the last word suggests otherwise.
_DEAR_PHRASES = (
    *("provisioned", "reserved", "savings plan", "shield subscription", "certificate authority", "service plan"),
    *("ddos", "instance group", "node group", "replication group", "scaling group", "scale set", "container group"),
    *("container service", "spot", "custom key store", "hsm", "data export task", "dedicated", "express route"),
    *("kendra index", "stack set", "serverless workgroup", "groups managed", "capacity", "commitment", "license"),
    *("landing zone", "cloudcontrol", "core network", "global table", "language model", "medialive channel"),
    *("managedblockchain", "kinesisanalytics", "qbusiness", "account subscription", "kendra data source"),
    *("virtual interface", "shard group", "phone number", "task set", "ground station", "bedrock model"),
    *("custom model", "anycast", "codebuild fleet", "game server group", "stream group", "training plan"),
    *("trained model", "solution version", "rekognition project version", "inference component", "osis pipeline"),
    *("rescore execution plan", "exascale", "lookoutequipment model", "frauddetector model version"),
)

HOLDS_DATA = frozenset(
    "account app application archive backup bucket cluster collection database dataset db deployment disk domain drive"
    " droplet filesystem flash index indice instance keyspace kv machine mailbox namespace organization partition pool"
    " project queue repo repository schema secret server site snapshot storage stream subvolume table tenant topic"
    " vault vm volume workspace blob datastore experiment lv org realm shard slot sql subvol tablespace vhost vol"
    " warehouse".split()
)
_TRIVIAL = frozenset({"tag", "tagging", "label", "message", "session", "annotation", "invitation", "context"})


def words_of(name: str) -> list[str]:
    """createDBInstance, create-db-instance and create_db_instance give the same words."""
    return [word.lower() for word in re.findall(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z][a-z\d]*", name)]


def singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "aliases", "branches")):
        return word[:-2]
    return word if word.endswith(("ss", "alias", "bus", "sms")) else word.removesuffix("s")


def head(words: list[str]) -> str:
    """The word that says what a thing is: "policy" in bucket-policy, "cluster" in cluster-from-snapshot."""
    end = next((at for at, word in enumerate(words) if at and word in ("from", "to", "for", "with", "by", "in")), None)
    named = [word for word in words[:end] if not re.fullmatch(r"v\d+|\d+", word)]
    return singular(named[-1]) if named else ""


def is_free(service: str, words: list[str]) -> bool:
    """Whether creating this has no standing cost. What is not known to be free is not."""
    phrase, noun = " ".join([service, *words]), head(words)
    if noun in _ALWAYS_FREE or phrase.endswith(("subnet group", "parameter group")):
        return True
    if any(each in phrase for each in _DEAR_PHRASES) and service != "iam":
        return False
    return service in _PAY_PER_USE or phrase.endswith(_FREE_PHRASES) or noun in _FREE


def is_setting(words: list[str]) -> bool:
    """Whether deleting this loses nothing that cannot be typed in again."""
    return head(words) in SETTINGS


def is_trivial(words: list[str]) -> bool:
    """Whether deleting this from a live cloud is routine. A policy or a route, once gone, is not written anywhere."""
    return head(words) in _TRIVIAL
