"""What Google Cloud and Azure resources come to."""

from truerun.gate.policy import as_number
from truerun.gate.prices.machines import region_of
from truerun.gate.understand.catalogue import gigabytes, prices, prices_flat
from truerun.gate.understand.catalogue_aws import TEMPLATE_REFERENCE
from truerun.gate.understand.fields import Fields, times
from truerun.gate.understand.order import Order

_ZONES_IN_A_REGION = 3


def _gcp_machines(order: Order, fields: Fields, default: str | None, count: float | None, most: float | None) -> None:
    size = fields.text("machinetype", deep=True) or default
    if fields.get("customcpu"):
        vcpus, memory = fields.number("customcpu"), gigabytes(fields, "custommemory")
        series = fields.text("customvmtype") or "n1"
        size = f"{series}-custom-{vcpus:.0f}-{memory * 1024:.0f}" if vcpus and memory else None
    machines = order.machines(size, count, most=most)
    attached = Fields({"gpus": fields.find("accelerator", "guestaccelerator", "guestaccelerators")})
    for gpu in attached.parts("gpus"):
        # The A and G series come with their GPUs.
        if not (size or "").startswith(("a2-", "a3-", "g2-")):
            each = machines.capacity["gpus"] = gpu.number("count", "acceleratorcount", default=1)
            order.flat((gpu.text("type", "acceleratortype") or "GPU").rpartition("/")[2], times(each, count))
    order.disk(fields.text("bootdisktype") or "pd-balanced", gigabytes(fields, "bootdisksize"), count)
    for disk in fields.parts("createdisk"):
        order.disk(disk.text("type") or "pd-standard", gigabytes(disk, "size"), count)


@prices("gcloud/compute-instance gcloud/compute-instances-bulk google_compute_instance")
def _gcp_instances(order: Order) -> None:
    fields = order.fields
    template = fields.text("sourceinstancetemplate", "sourcemachineimage")
    default = order.template(template).text("machinetype") if template else "n1-standard-1"
    _gcp_machines(order, fields, default, fields.number("count", default=1), None)


@prices("gcloud/compute-instance-template google_compute_instance_template google_compute_region_instance_template")
def _gcp_template(order: Order) -> None:
    if name := order.fields.text("name"):
        order.workspace.launch_templates[name] = order.fields


@prices("gcloud/compute-instance-groups-managed")
@prices("google_compute_instance_group_manager google_compute_region_instance_group_manager")
def _gcp_group(order: Order) -> None:
    fields = order.fields
    template = order.template(fields.text(TEMPLATE_REFERENCE), fields.text("template"))
    _gcp_machines(order, template, None, fields.number("size", "targetsize"), None)


@prices("gcloud/container-node-pool google_container_node_pool")
def _gke_pool(order: Order) -> None:
    fields = order.fields
    place = fields.text("zone", "location", "region")
    zones = _ZONES_IN_A_REGION if place and region_of(place) == place else 1
    if listed := ",".join(fields.texts("nodelocations")):
        zones = listed.count(",") + 1
    count = fields.number("numnodes", "nodecount", "initialnodecount", default=3)
    most = times(fields.number("maxnodes", "maxnodecount", deep=True), zones)
    most = most or fields.number("totalmaxnodes", "totalmaxnodecount", deep=True)
    _gcp_machines(order, fields, "e2-medium", times(count, zones), most)


@prices("gcloud/container-cluster google_container_cluster")
def _gke(order: Order) -> None:
    order.flat("GKE control plane")
    if order.fields.flag("enableautopilot") or order.fields.flag("enableautoprovisioning"):
        order.unknown()
    elif pools := list(order.fields.parts("nodepool")):
        cluster = order.fields
        for pool in pools:
            order.fields = Fields({"location": cluster.get("location")} | pool.values)
            _gke_pool(order)
        order.fields = cluster
    elif not order.fields.flag("removedefaultnodepool"):
        _gke_pool(order)


@prices("gcloud/sql-instance google_sql_database_instance")
def _cloud_sql(order: Order) -> None:
    fields = order.fields
    tier = fields.text("tier", deep=True)
    if (vcpus := fields.number("cpu")) and (memory := gigabytes(fields, "memory")):
        tier = f"db-custom-{vcpus:.0f}-{memory * 1024:.0f}"
    if "sqlserver" in (fields.text("databaseversion") or "").lower():
        order.unknown()
    order.nodes("sql", tier, 2 if (fields.text("availabilitytype", deep=True) or "").lower() == "regional" else 1)


@prices("gcloud/compute-disk google_compute_disk azure/disk azurerm_managed_disk")
def _disk(order: Order) -> None:
    default = "pd-standard" if order.cloud == "gcp" else "premium_lrs"
    if size := gigabytes(order.fields, "size", "sizegb", "disksizegb"):
        order.disk(
            order.fields.text("type", "sku", "storageaccounttype") or default,
            size,
            order.fields.number("count", default=1),
        )
    else:
        order.unknown()


@prices("azure/vm azurerm_linux_virtual_machine azurerm_virtual_machine azurerm_windows_virtual_machine")
def _azure_machines(order: Order) -> None:
    fields = order.fields
    count = fields.number("count", default=1)
    order.machines(fields.text("size", "vmsize") or "Standard_DS1_v2", count)
    for size in fields.texts("osdisksizegb") + fields.texts("datadisksizesgb"):
        order.disk(fields.text("storagesku") or "premium_lrs", as_number(size), count)


@prices("azure/vmss azurerm_linux_virtual_machine_scale_set azurerm_windows_virtual_machine_scale_set")
@prices("azurerm_orchestrated_virtual_machine_scale_set")
def _scale_set(order: Order) -> None:
    fields = order.fields
    size = fields.text("vmsku", "sku", "skuname") or "Standard_DS1_v2"
    order.machines(size, fields.number("instancecount", "instances", default=2))


@prices("azure/aks-nodepool azurerm_kubernetes_cluster_node_pool")
def _aks_pool(order: Order) -> None:
    fields = order.fields
    size = fields.text("nodevmsize", "vmsize", deep=True) or "Standard_DS2_v2"
    count = fields.number("nodecount", "mincount", default=3, deep=True)
    order.machines(size, count, most=fields.number("maxcount", deep=True))


@prices("azure/aks azurerm_kubernetes_cluster")
def _aks(order: Order) -> None:
    _aks_pool(order)
    if (order.fields.text("tier", "skutier") or "free").lower() != "free":
        order.flat("AKS control plane")


@prices("azure/network-firewall azurerm_firewall")
def _firewall(order: Order) -> None:
    order.flat(f"Azure Firewall {(order.fields.text('skutier', 'tier') or 'standard').lower()}")


@prices("azurerm_express_route_gateway")
def _express_route(order: Order) -> None:
    order.flat("ExpressRoute scale unit", order.fields.number("scaleunits", default=1))


prices_flat("ExpressRoute connection", "azurerm_express_route_connection")
prices_flat("public IP address", "gcloud/compute-addresses google_compute_address google_compute_global_address")
prices_flat("public IP address", "azure/network-public-ip azurerm_public_ip")
prices_flat("NAT gateway", "gcloud/compute-routers-nat google_compute_router_nat")
prices_flat("NAT gateway", "azure/network-nat-gateway azurerm_nat_gateway")
prices_flat("load balancer", "gcloud/compute-forwarding-rule google_compute_forwarding_rule")
prices_flat("load balancer", "azure/network-lb azurerm_lb")
