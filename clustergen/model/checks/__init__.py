"""Cross-checks of a Cluster. They are no pydantic validators, where one field error hides them."""

from clustergen.findings import Finding, Severity
from clustergen.model.checks import (
    account_conf,
    accounts,
    firewall,
    gpus,
    health,
    hosts,
    idle_gpus,
    provisioning,
    rates,
    reservations,
    services,
    site,
    size,
    terms,
)
from clustergen.model.cluster import Cluster
from clustergen.model.lowering import lower
from clustergen.slurm.checks import check_config, stops_slurm
from clustergen.slurm.config import SlurmConfig

_SUBJECTS = (
    hosts,
    gpus,
    accounts,
    account_conf,
    terms,
    site,
    provisioning,
    health,
    firewall,
    services,
    reservations,
    rates,
    idle_gpus,
)
# A finding that may be a mere echo of a value that the loader has reported and dropped.
_HOSTS = (("nodes", "*", "hosts"), ("controllers",), ("login",), ("accounting",))
_GPUS = (("nodes", "*", "gpus"), ("gpu_types", "*", "type"))
_LAYOUT = tuple(
    ("nodes", "*", field) for field in ("sockets", "cores_per_socket", "threads_per_core", "cpus")
)
_MEMORY = (("nodes", "*", "memory"), ("nodes", "*", "real_memory"))
_ECHOES: dict[str, tuple[tuple[str, ...], ...]] = {
    "unknown-node": _HOSTS[:1],
    "unknown-host": _HOSTS,
    "name-clash": _HOSTS[:1],
    "no-nodes": (*_HOSTS[:1], ("dynamic_nodes",)),
    "node-outside-topology": (*_HOSTS[:1], ("topology",), ("topologies",)),
    "topology": (("topology",), ("topologies",)),
    "no-partitions": (("partitions",),),
    "no-default-partition": (("partitions", "*", "default"),),
    "empty-partition": (("partitions", "*", "nodes"),),
    "node-in-no-partition": (*_HOSTS[:1], ("partitions", "*", "nodes")),
    "missing-memory": _MEMORY,
    "missing-cpus": _LAYOUT,
    "cpu-layout": _LAYOUT,
    "cpus-without-layout": _LAYOUT,
    "gres-cores": _LAYOUT,
    "gpu-socket": _LAYOUT,
    "default-over-limit": _LAYOUT + _MEMORY,
    "reserve-too-large": _LAYOUT + _MEMORY,
    "unknown-gpu-type": (*_GPUS, ("gpu_types",)),
    "gres-type-mixed": _GPUS,
    "gres-links": (*_GPUS, ("nodes", "*", "links")),
    "dead-gpu": _GPUS,
    "mig-layout": (("gpu_types",),),
    "unknown-account": (("accounts", "*", "parent"),),
    "unknown-qos": (("qos", "*", "priority"),),
    "default-account": (("accounts", "*", "users"),),
    "needs-file": (("files",),),
    "needs-shared-state": (("slurm", "state_dir"),),
    "driver-choice": (("driver",), ("nodes", "*", "driver")),
    "needs-other-field": (
        ("time",),
        ("directory",),
        ("containers",),
        ("notices",),
        ("reservations",),
        ("node_login",),
        ("monitoring",),
        ("nodes", "*", "infiniband"),
        ("nodes", "*", "roce"),
    ),
    "reservation-time": (("reservations",),),
    "firewall": (("firewall",), ("addresses",)),
    "database-password": (("accounting",),),
    "job-size-favors-large": (("priority", "favor_small"),),
    **dict.fromkeys(
        ("removed-key", "defunct-key", "option-not-in-release"), (("slurm", "version"),)
    ),
}


def examine(cluster: Cluster) -> tuple[SlurmConfig | None, list[Finding]]:
    """What Slurm would read, unless the model is past a limit, and every finding on both."""
    if oversize := list(size.limits(cluster)):
        return None, oversize
    config, findings = lower(cluster)
    for module in _SUBJECTS:
        for check in module.CHECKS:
            findings.extend(check(cluster, config))
    findings.extend(check_config(config))
    damaged = {
        code
        for code, paths in _ECHOES.items()
        if any(cluster.source.is_damaged(*path) for path in paths)
    }
    return config, [
        f._replace(severity=Severity.WARNING)
        if f.code in cluster.slurm.tolerate and not stops_slurm(f)
        else f
        for f in findings
        if f.code not in damaged
    ]
