"""The declarations of a node's fitness, and AMD's GPUs."""

from collections.abc import Iterator

from clustergen.findings import Finding, did_you_mean, error, warning
from clustergen.host.spec.node_spec import AMD, FIRST_RENDER_MINOR
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.gpus import vendor_of, vendor_of_type
from clustergen.slurm.config import SlurmConfig

_LONGEST_BURN = 86400
_SHORTEST_REPAIR, _LONGEST_REPAIR = 60, 86400


def amd_gpus(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """A group that writes its own gres.conf says for itself what its GPUs are."""
    for name, group in ((n, g) for n, g in cluster.nodes.items() if g.gres_conf is None):
        place = cluster.place("nodes", name, "gpus")
        if len({vendor_of_type(cluster, gpu_set.type) for gpu_set in group.gpus}) > 1:
            message = f"{name} has both AMD's and NVIDIA's GPUs"
            yield error("gpu-vendor", message, "write the group's lines under gres_conf", place)
        if vendor_of(cluster, group) != AMD:
            continue
        own = ("autodetect", "nvswitch", "driver", "gpudirect", "power_limit")
        fields = [field for field in own if getattr(group, field)]
        fields += [field for field in ("mig", "mps") if any(getattr(s, field) for s in group.gpus)]
        for field in fields:
            message = f"{field} is for NVIDIA's GPUs, and those of {name} are AMD's"
            yield error(
                "gpu-vendor", message, "remove it", cluster.place("nodes", name, field) or place
            )
        if any(minor < FIRST_RENDER_MINOR for gpu_set in group.gpus for minor in gpu_set.minors):
            message = f"AMD's GPUs are /dev/dri/renderD{FIRST_RENDER_MINOR} and later"
            yield error("gpu-vendor", message, "write minors like 128-135", place)


def ports(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, group in cluster.nodes.items():
        if group.gpudirect and not (group.gpus and (group.infiniband or group.roce)):
            message = "GPUDirect RDMA needs GPUs, and ports to reach them"
            place = cluster.place("nodes", name, "gpudirect")
            yield error("needs-other-field", message, "declare gpus, and infiniband or roce", place)


def drains(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    mode, health = cluster.slurm.health_mode, cluster.health
    passive = [code for code in health.drained_codes if not code.startswith("deep-")]
    if mode != "drain" and (passive or health.stray_processes):
        message = f"slurm.health_check is {mode}, so no node drains itself for this"
        place = cluster.place("health", "drain_for" if passive else "stray_processes")
        yield warning("needs-other-field", message, "set slurm.health_check: drain", place)


def contrary_drains(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for code in (code for code in cluster.health.report_only if code in cluster.health.drain_for):
        message = f"{code} is under both drain_for and report_only"
        place = cluster.place("health", "report_only")
        yield error("bad-value", message, "keep it in one of the two lists", place)


def deep_tests(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    deep = cluster.health.deep
    if deep.partition and deep.partition not in cluster.partitions:
        fix = did_you_mean(deep.partition, cluster.partitions, "name one of the partitions")
        place = cluster.place("health", "deep", "partition")
        yield error("bad-value", f'"{deep.partition}" is not under partitions', fix, place)
    if not 0 < deep.burn_time <= _LONGEST_BURN:
        place = cluster.place("health", "deep", "burn_time")
        yield error(
            "bad-value", "burn_time must be between a second and a day", "write it like 5m", place
        )


def repair(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if not cluster.repair:
        return
    if cluster.repair.enabled and cluster.slurm.health_mode != "drain":
        message = f"slurm.health_check is {cluster.slurm.health_mode}, so no repair would start"
        fix = "set slurm.health_check: drain, or remove repair"
        yield error("needs-other-field", message, fix, cluster.place("repair"))
    if not _SHORTEST_REPAIR <= cluster.repair.deadline <= _LONGEST_REPAIR:
        message = "deadline must be between a minute and a day"
        yield error("bad-value", message, "write it like 45m", cluster.place("repair", "deadline"))


CHECKS = (amd_gpus, ports, drains, contrary_drains, deep_tests, repair)
