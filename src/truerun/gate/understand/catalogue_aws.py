"""What AWS resources come to. Spot machines are priced on demand, which is their ceiling."""

from truerun.gate.action import MACHINE_PREFIX
from truerun.gate.understand.catalogue import prices, prices_flat
from truerun.gate.understand.fields import Fields, times
from truerun.gate.understand.order import SIZE_KEYS, Order

_TEMPLATE_KEYS = ("launchtemplatename", "launchtemplateid", "launchconfigurationname", "launchconfiguration")
_RDS_IOPS_MARKUP = 0.10 / 0.065
TEMPLATE_REFERENCE = "templatereference"
"""Set by a plan's reader to the address of the launch template that a resource refers to."""


def _template(order: Order) -> Fields:
    fields = order.fields
    named = [part.text("name", "id") for part in fields.parts("launchtemplate")]
    return order.template(fields.text(TEMPLATE_REFERENCE), fields.text(*_TEMPLATE_KEYS, deep=True), *named)


def _uses_template(fields: Fields) -> bool:
    return fields.get("launchtemplate", "launchtemplateconfigs") is not None


def _dearest(order: Order, sizes: list[str], count: float | None, most: float | None = None) -> None:
    """Where any of several types may start, the dearest counts."""
    options = [order.machines(size, count, most=most) for size in sizes] or [order.machines(None, count)]
    worst = max(options, key=lambda each: float("inf") if each.unit_usd is None else each.unit_usd)
    order.resources[-len(options) :] = [worst]


def _sizes(fields: Fields) -> list[str]:
    own = fields.texts("instancetype", "instancetypes")
    return own + [size for key in fields.values for part in fields.parts(key) for size in _sizes(part)]


def _disks(order: Order, fields: Fields, count: float | None) -> None:
    for mapping in fields.parts("blockdevicemappings", "rootblockdevice", "ebsblockdevice"):
        size, iops = mapping.number("volumesize", deep=True), mapping.number("iops", deep=True)
        first = len(order.resources)
        order.disk(mapping.text("volumetype", deep=True), size, count, iops)
        if str(mapping.find("deleteontermination")).lower() != "false":
            for disk in order.resources[first:]:
                disk.id_prefix = MACHINE_PREFIX


@prices("ec2/instance aws_instance")
def _instances(order: Order) -> None:
    fields = order.fields
    count = fields.number("count", "maxcount", "instancecount", "mincount", default=1)
    size = fields.text("instancetype") or (_template(order).text("instancetype", deep=True))
    order.machines(size or (None if _uses_template(fields) else "m1.small"), count).id_prefix = MACHINE_PREFIX
    _disks(order, fields, count)


@prices("ec2/spot-instance aws_spot_instance_request")
def _spot(order: Order) -> None:
    _dearest(order, _sizes(order.fields), order.fields.number("instancecount", default=1))


@prices("ec2/fleet ec2/ec2fleet ec2/spot-fleet aws_ec2_fleet aws_spot_fleet_request")
def _fleet(order: Order) -> None:
    count = order.fields.number("totaltargetcapacity", "targetcapacity", deep=True)
    _dearest(order, _sizes(order.fields) or _sizes(_template(order)), count)


@prices("ec2/capacity-reservation aws_ec2_capacity_reservation")
def _reservation(order: Order) -> None:
    order.machines(order.fields.text("instancetype"), order.fields.number("instancecount")).id_prefix = "cr-"


@prices("ec2/launch-template autoscaling/launch-configuration aws_launch_template aws_launch_configuration")
def _remember_template(order: Order) -> None:
    if name := order.fields.text(*_TEMPLATE_KEYS, "name"):
        order.workspace.launch_templates[name] = order.fields


@prices("autoscaling/auto-scaling-group aws_autoscaling_group")
def _scaling_group(order: Order) -> None:
    fields = order.fields
    count = fields.number("desiredcapacity", "minsize")
    _dearest(order, _sizes(fields) or _sizes(_template(order)), count, fields.number("maxsize"))


@prices("eks/nodegroup aws_eks_node_group")
def _node_group(order: Order) -> None:
    fields = order.fields
    sizes = _sizes(fields) or _sizes(_template(order)) or ([] if _uses_template(fields) else ["t3.medium"])
    count = fields.number("desiredsize", "minsize", default=2, deep=True)
    _dearest(order, sizes, count, fields.number("maxsize", deep=True))


@prices("rds/db-instance rds/db-instance-read-replica aws_db_instance aws_rds_cluster_instance")
@prices("neptune/db-instance docdb/db-instance aws_neptune_cluster_instance aws_docdb_cluster_instance")
def _database(order: Order) -> None:
    fields = order.fields
    engine = (fields.text("engine") or "").lower()
    service = "db"
    if engine.startswith(("oracle", "sqlserver", "db2", "custom")):
        service = "licensed"  # which the card does not price
    elif engine.startswith("aurora") or any(word in order.kind.lower() for word in ("neptune", "docdb", "cluster")):
        service = "aurora"
    copies = 2 if fields.flag("multiaz") else 1
    order.nodes(service, fields.text("dbinstanceclass", "instanceclass"), copies)
    order.disk("database", fields.number("allocatedstorage"), copies)
    order.disk(fields.text("storagetype") or "io1", 0, copies, times(fields.number("iops"), _RDS_IOPS_MARKUP))


@prices("elasticache/cache-cluster aws_elasticache_cluster")
@prices("elasticache/replication-group aws_elasticache_replication_group")
def _cache(order: Order) -> None:
    fields = order.fields
    replicas = fields.number("replicaspernodegroup", default=0)
    sharded = times(fields.number("numnodegroups", default=1), None if replicas is None else replicas + 1)
    count = fields.number("numcachenodes", "numcacheclusters", "numbercacheclusters", default=sharded)
    order.nodes("cache", fields.text("cachenodetype", "nodetype"), count)


@prices("redshift/cluster aws_redshift_cluster")
def _warehouse(order: Order) -> None:
    order.nodes("redshift", order.fields.text("nodetype"), order.fields.number("numberofnodes", default=1))


@prices("opensearch/domain opensearchservice/domain es/elasticsearch-domain elasticsearch/domain")
@prices("aws_opensearch_domain aws_elasticsearch_domain")
def _search(order: Order) -> None:
    fields = order.fields
    count = fields.number("instancecount", default=1, deep=True)
    order.nodes("search", fields.text("instancetype", deep=True), count)
    for size, number in (("dedicatedmastertype", "dedicatedmastercount"), ("warmtype", "warmcount")):
        if fields.find(size):
            order.nodes("search", fields.text(size, deep=True), fields.number(number, default=3, deep=True))
    order.disk("database", fields.number("volumesize", deep=True), count)


@prices("kafka/cluster kafka/cluster-v2 msk/cluster aws_msk_cluster")
def _kafka(order: Order) -> None:
    fields = order.fields
    order.nodes("kafka", fields.text("instancetype", deep=True), fields.number("numberofbrokernodes", deep=True))


@prices("dms/replication-instance aws_dms_replication_instance")
def _replication(order: Order) -> None:
    order.nodes("dms", order.fields.text("replicationinstanceclass"), 2 if order.fields.flag("multiaz") else 1)


def _node_blocks(order: Order, service: str, fields: Fields) -> None:
    if size := fields.text(*SIZE_KEYS):
        order.nodes(service, size, fields.number("instancecount", "initialinstancecount", default=1))
    for key in fields.values:
        for part in fields.parts(key):
            _node_blocks(order, service, part)


@prices("emr/cluster emr/job-flow emr/instance-group aws_emr_cluster aws_emr_instance_group")
def _emr(order: Order) -> None:
    _node_blocks(order, "emr", order.fields)
    if not order.resources or order.fields.find("instancefleets", "coreinstancefleet", "slaveinstancetype"):
        order.unknown()


@prices("sagemaker/notebook-instance sagemaker/training-job sagemaker/processing-job sagemaker/transform-job")
@prices("sagemaker/endpoint-config sagemaker/cluster aws_sagemaker_notebook_instance")
@prices("aws_sagemaker_endpoint_configuration")
def _sagemaker(order: Order) -> None:
    _node_blocks(order, "ml", order.fields)
    if not order.resources:
        order.unknown()


@prices("ec2/volume aws_ebs_volume")
def _volume(order: Order) -> None:
    fields = order.fields
    if not (size := fields.number("size")):
        order.unknown()
        return
    order.disk(fields.text("volumetype", "type"), size, 1, fields.number("iops"))
    order.resources[0].id_prefix = "vol-"


@prices("dynamodb/table aws_dynamodb_table")
def _table(order: Order) -> None:
    for kind in ("read", "write"):
        units = order.fields.number(f"{kind}capacityunits", f"{kind}capacity", default=0, deep=True)
        if units != 0:
            order.flat(f"DynamoDB {kind} unit", units)


@prices("kinesis/stream aws_kinesis_stream")
def _stream(order: Order) -> None:
    order.flat("Kinesis shard", order.fields.number("shardcount", default=3))


@prices("ec2/vpc-endpoint aws_vpc_endpoint")
def _endpoint(order: Order) -> None:
    if (order.fields.text("vpcendpointtype") or "gateway").lower() != "gateway":
        order.flat("VPC endpoint", len(order.fields.texts("subnetids")) or 1)


@prices("ec2/nat-gateway aws_nat_gateway")
def _nat(order: Order) -> None:
    order.flat("NAT gateway").id_prefix = "nat-"


@prices("ec2/address ec2/eip aws_eip")
def _address(order: Order) -> None:
    order.flat("public IP address").id_prefix = "eipalloc-"


prices_flat("EKS control plane", "eks/cluster aws_eks_cluster")
prices_flat("VPN connection", "ec2/vpn-connection aws_vpn_connection")
prices_flat("load balancer", "elb/load-balancer elbv2/load-balancer aws_lb aws_alb aws_elb")
prices_flat("load balancer", "elasticloadbalancing/load-balancer elasticloadbalancingv2/load-balancer")
prices_flat("transit gateway attachment", "ec2/transit-gateway-vpc-attachment ec2/transit-gateway-attachment")
prices_flat(
    "transit gateway attachment", "ec2/transit-gateway-peering-attachment aws_ec2_transit_gateway_vpc_attachment"
)
