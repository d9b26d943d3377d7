"""Fits a model to one machine, and says what it changed. Pure."""

from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Json, Refused
from clustergen.lab.image import SUITES
from clustergen.model.cluster import Cluster, paired
from clustergen.model.dump import as_data
from clustergen.model.values import Conf
from clustergen.sysroot.systems import BY_SUITE, SYSTEMS, System

SHARED = "/srv/shared"  # a folder below it is the same on every host


def _kept_hosts(cluster: Cluster, most: int) -> dict[str, list[str]]:
    """Groups take turns, each keeps at least one host, and a host named on its own goes first."""
    named = {*cluster.service_hosts, *cluster.exceptions, cluster.monitoring.prometheus}
    queues = {
        g: sorted(cluster.hosts_of(g).names, key=lambda h: h not in named) for g in cluster.nodes
    }
    kept = {*cluster.service_hosts, *(queue[0] for queue in queues.values() if queue)}
    for turn in range(1, most):
        for queue in queues.values():
            kept.update(queue[turn : turn + (len(kept) < most)])
    return {group: [h for h in cluster.hosts_of(group).names if h in kept] for group in queues}


def _scale(cluster: Cluster, data: Json, most: int) -> Iterator[str]:
    kept = _kept_hosts(cluster, most)
    gone = {h for group in kept for h in cluster.hosts_of(group).names} - {
        host for hosts in kept.values() for host in hosts
    }
    if not gone:
        return
    for group, hosts in kept.items():
        if len(hosts) < cluster.hosts_of(group).size:
            data["nodes"][group]["hosts"] = hostlist.fold(hosts)
            yield f"{group}: only {hostlist.fold(hosts)} of {cluster.hosts_of(group).size} hosts"
    for name, partition in cluster.partitions.items():
        names = partition.nodes.names if partition.nodes else []
        data["partitions"][name]["nodes"] = hostlist.fold(n for n in names if n not in gone) or None
    for name, reservation in cluster.reservations.items():
        names = reservation.nodes.names if reservation.nodes else []
        data["reservations"][name]["nodes"] = (
            hostlist.fold(n for n in names if n not in gone) or None
        )
    if cluster.backup.second_host in gone:
        del data["backup"]["second_host"]
    data["exceptions"] = {h: e for h, e in data.get("exceptions", {}).items() if h not in gone}
    data["hostnames"] = {h: name for h, name in paired(cluster.hostnames).items() if h not in gone}
    if excluded := cluster.power_saving.exclude_nodes:
        left = hostlist.fold(name for name in excluded.names if name not in gone)
        data["power_saving"]["exclude_nodes"] = left or None
    for partition in data.get("partitions", {}).values():
        partition.pop("topology", None)
    if data.pop("topology", None) or data.pop("topologies", None):
        yield "the topology is left out, as it describes hosts that the lab does not have"


def _take(conf: Conf, key: str) -> list[str]:
    values = [conf.pop(name) for name in list(conf) if name.lower() == key.lower()]
    return [w for v in values for w in (v if isinstance(v, list) else (v or "").split(",")) if w]


def _simulated_sizes(data: Json) -> Iterator[str]:
    conf, cgroup = (data["slurm"].setdefault(key, {}) for key in ("conf", "cgroup_conf"))
    conf["SlurmdParameters"] = ",".join(
        dict.fromkeys([*_take(conf, "SlurmdParameters"), "config_overrides"])
    )
    _take(cgroup, "ConstrainCores")
    cgroup["ConstrainCores"] = "no"
    yield "GPUs, CPU layouts and memory sizes are simulated, so ConstrainCores is off"


def _outside_services(cluster: Cluster, data: Json) -> Iterator[str]:
    for name, group in data.get("nodes", {}).items():
        if group.pop("managed", None) is False:
            yield f"{name}: set up by apply, as nothing images hosts here"
    accounting = data.get("accounting", {})
    if accounting.pop("managed", None) is False:
        yield "slurmdbd is set up by apply"
    for key in ("host", "port", "user", "password_file", "password_env"):
        if accounting.get("database", {}).pop(key, None) and key == "host":
            yield f"a MariaDB beside slurmdbd stands in for {cluster.accounting.database.host}"


def _beside_slurm(data: Json) -> Iterator[str]:
    for key, why in (
        ("home", "the hosts share /home without NFS"),
        ("time", "the hosts have this machine's clock"),
    ):
        if data.pop(key, None):
            yield f"{key} is left out: {why}"
    drivers = [section.pop("driver", None) for section in (data, *data.get("nodes", {}).values())]
    if any(drivers):
        yield "driver is left out: the driver is simulated"
    sized = [group for group in data.get("nodes", {}).values() if group.get("free_disk")]
    for group in sized:
        group["free_disk"] = dict.fromkeys(group["free_disk"], "16M")
    if sized:
        yield "free_disk asks for 16M, as the hosts' disks are memory"
    if data.get("health", {}).get("deep", {}).pop("programs", None):
        yield "the programs of the deep tests are the lab's stand-ins"
    if "folder" in data.get("packages", {}):
        if data["packages"].pop("repositories", None):
            yield "packages.repositories is left out: the hosts reach only their system's mirror"
    elif data.pop("packages", None):
        yield "packages is left out: the hosts reach only their system's mirror"
    if data.pop("notices", None):
        yield "notices is left out: the hosts reach no relay or webhook"
    if data.get("monitoring", {}).pop("textfile_dir", None):
        data["monitoring"]["node_exporter"] = True
        yield "the system's node exporter stands in for the site's"


def _site_services(data: Json) -> Iterator[str]:
    for path in data.get("mounts", {}):
        data["mounts"][path] = {"source": f"{SHARED}{path}", "type": "none", "options": ["bind"]}
        yield f"{path} is a folder that the hosts share, with no file server"
    containers = data.get("containers", {})
    for field in ("apptainer", "pyxis", "image"):
        if containers.pop(field, None):
            yield f"containers.{field} is left out: the lab has only its system's packages"
    if data.get("backup", {}).get("copy_to"):
        data["backup"]["copy_to"] = f"{SHARED}/offsite"
        yield f"backups are copied to {SHARED}/offsite, which the hosts share"
    alerts = data.get("monitoring", {}).get("alerts", {})
    receivers = [alerts.pop(field, None) for field in ("mail_to", "webhook_file", "webhook_env")]
    if any(receivers):
        yield "alerts have no receiver: the hosts reach no relay or webhook"
    if data.get("rest_api", {}).pop("listen", None):
        yield "slurmrestd listens on loopback"


def system_for(cluster: Cluster, release: str | None, built_for: str | None) -> System:
    """That of the site's own build of Slurm, or else the Debian with this release or the next."""
    wanted = release or cluster.slurm.version
    if built_for:
        return SYSTEMS[built_for]
    return BY_SUITE[SUITES[next((known for known in SUITES if known >= wanted), max(SUITES))]]


def fit(
    cluster: Cluster, most_hosts: int, release: str, system: System, again: bool = False
) -> tuple[Json, list[str]]:
    """The model as data, still without the lab's addresses and SSH settings; and the changes.

    `again`: it is a lab's own model, and what the admin has added to it since stays.
    """
    data = as_data(cluster)
    if not (cluster.packages.folder or system.slurm):
        message = f"the Slurm of {system.title} is too old"
        fix = f"run `clustergen build-slurm --system {system.name} -o DIR`, and pass --packages DIR"
        raise Refused.of("lab-unavailable", message, fix)
    data["slurm"]["version"] = release if cluster.packages.folder else system.slurm
    notes = [
        *_scale(cluster, data, most_hosts),
        *_outside_services(cluster, data),
        *(() if again else _beside_slurm(data)),
        *(() if again else _site_services(data)),
        *_simulated_sizes(data),
    ]
    if data["slurm"]["version"] != release:
        notes.append(f"Slurm {system.slurm} stands in for {release}, which {system.title} lacks")
    data.pop("addresses", None)
    return data, notes
