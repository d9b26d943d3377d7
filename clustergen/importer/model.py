"""A tidied SlurmConfig as the data of a model.

Fields are tried first. The model is then lowered again, and whatever came out with another meaning
is said through conf instead, so that a field's defaults and derivations can change nothing.
"""

import re
from collections.abc import Iterator

from pydantic import ValidationError

from clustergen import hostlist
from clustergen.findings import Json, Refused
from clustergen.importer import elastic, nodes
from clustergen.importer import fields as f
from clustergen.model.checks import size
from clustergen.model.cluster import FORMAT, Cluster, address_table
from clustergen.model.hardware import NodeGroup
from clustergen.model.lowering import lower
from clustergen.model.lowering.settings import OUR_HEALTH_CHECK
from clustergen.model.values import DATABASE_NAME, NAME
from clustergen.slurm import gres, meaning
from clustergen.slurm.config import Record, Settings, SlurmConfig, controller_addresses

PASSWORD_VARIABLE = "SLURMDBD_PASSWORD"
_FACTOR = f.whole(0, 65533)
_PARTITION: f.Table = {
    "Default": ("default", f.flag),
    "MaxTime": ("max_time", f.time),
    "DefaultTime": ("default_time", f.time),
    "MaxNodes": ("max_nodes", f.whole(1)),
    "MaxCPUsPerNode": ("max_cpus_per_node", f.whole(1)),
    "DefCpuPerGPU": ("cpus_per_gpu", f.whole(1)),
    "DefMemPerCPU": ("memory_per_cpu", f.size),
    "DefMemPerGPU": ("memory_per_gpu", f.size),
    "AllowGroups": ("allow_groups", f.words(NAME)),
    "PriorityJobFactor": ("priority", _FACTOR),
    "PriorityTier": ("tier", _FACTOR),
    "Topology": ("topology", f.word(NAME)),
    "SuspendTime": ("suspend_time", f.seconds),
}
_ACCOUNTED_PARTITION: f.Table = {
    **_PARTITION,
    "AllowAccounts": ("allow_accounts", f.words(DATABASE_NAME)),
    "AllowQos": ("allow_qos", f.words(DATABASE_NAME)),
    "QOS": ("qos", f.word(DATABASE_NAME)),
}
_PRIORITY: f.Table = {
    "PriorityWeightFairshare": ("fairshare", f.whole()),
    "PriorityWeightAge": ("age", f.whole()),
    "PriorityWeightJobSize": ("job_size", f.whole()),
    "PriorityWeightPartition": ("partition", f.whole()),
    "PriorityWeightQOS": ("qos", f.whole()),
    "PriorityFavorSmall": ("favor_small", f.flag),
    "PriorityDecayHalfLife": ("half_life", f.time),
    "PriorityMaxAge": ("max_age", f.time),
}
_DATABASE: f.Table = {
    "StorageHost": ("host", f.word(rf"(?!localhost$){NAME}")),
    "StoragePort": ("port", f.whole(1, 65535)),
    "StorageLoc": ("name", f.word(r"\w{1,32}")),
    "StorageUser": ("user", f.word(r"\w{1,32}")),
}


class _Members:
    """Says a Nodes= as whole groups by name, and the rest as a hostlist."""

    def __init__(self, groups: dict[str, nodes.Group]) -> None:
        self.groups = {name: group.hosts for name, group in groups.items()}
        self.position = {name: index for index, name in enumerate(groups)}
        self.starting_with: dict[str, list[str]] = {}
        for name, hosts in self.groups.items():
            self.starting_with.setdefault(next(iter(hosts), ""), []).append(name)
        self.known: dict[str, list[str]] = {}

    def of(self, record: Record) -> list[str]:
        if (text := record.text("Nodes")) not in self.known:
            self.known[text] = self._shortened(record.hostlist("Nodes"))
        return list(self.known[text])

    def _shortened(self, hosts: list[str]) -> list[str]:
        wanted = set(hosts)
        touched = (name for host in wanted for name in self.starting_with.get(host, ()))
        whole = [name for name in touched if wanted.issuperset(self.groups[name])]
        covered = {host for name in whole for host in self.groups[name]}
        rest = hostlist.fold(host for host in hosts if host not in covered)
        return [*sorted(whole, key=self.position.__getitem__), *([rest] if rest else [])]


def _partition(config: SlurmConfig, record: Record, members: _Members) -> Json:
    settings = Settings(s for s in record if s.key not in ("PartitionName", "Nodes"))
    # Before 23.02, the field also lets in the accounts below those that it names.
    table = dict(_ACCOUNTED_PARTITION if config.has_database else _PARTITION)
    table.pop("AllowAccounts" if config.release < "23.02" else "", None)
    fields, conf = f.split("partition", settings, table, config.release)
    everything = record.text("Nodes").upper() == "ALL"
    return f.filled(
        nodes="ALL" if everything else members.of(record),
        **fields,
        conf=conf,
    )


def _shape(records: list[Record], members: _Members) -> Json:
    def named(key: str) -> list[Record]:
        return [record for record in records if record.head.key == key]

    return f.filled(
        switches={
            r.name: f.filled(nodes=members.of(r), switches=r.text("Switches"))
            for r in named("SwitchName")
        },
        blocks={r.name: members.of(r) or None for r in named("BlockName")},
        block_sizes=[size for r in records for size in r.items("BlockSizes")],
        rings={r.name: r.text("Nodes") or None for r in named("RingName")},
        toruses={
            r.name: dict(
                zip("xyz", r.text("Dims").split("x"), strict=False), nodes=r.text("Nodes") or None
            )
            for r in named("TorusName")
        },
    )


def _hosts(config: SlurmConfig) -> Json:
    addresses: dict[str, str] = {}
    hostnames: dict[str, str] = {}
    uneven = {}
    for line in config.nodes:
        names = line.paired("NodeHostname")
        hostnames |= {host: name for host, name in names.items() if name != host}
        if "NodeAddr" in line and len(line.hostlist("NodeAddr")) < len(line.hosts):
            uneven[line.name] = line.text("NodeAddr")  # for `check` to name
        else:
            addresses |= {h: a for h, a in line.paired("NodeAddr").items() if a != names.get(h, h)}
    node_of = {name: host for host, name in hostnames.items()}
    controllers = []
    for name, address in controller_addresses(config.settings):
        controllers.append(node_of.get(name, name))
        if address != name and controllers[-1] not in config.line_of:
            addresses[name] = address
    return f.filled(
        controllers=controllers,
        addresses=address_table(addresses) | uneven,
        hostnames=address_table(hostnames),
    )


def _accounting(config: SlurmConfig, controller: str, had_password: bool) -> tuple[object, Json]:
    """The accounting section, and slurmdbd_conf."""
    if not config.dbd:
        return {"managed": False} if config.has_database else False, {}
    database, conf = f.split("slurmdbd.conf", config.dbd, _DATABASE, config.release)
    user = config.dbd.text("SlurmUser", "root")
    if "host" in database or (had_password and config.dbd.text("StorageUser", user) != user):
        database["password_env"] = PASSWORD_VARIABLE
    host = config.dbd.text("DbdHost")
    own = host.partition(".")[0] not in ("", "localhost", controller.partition(".")[0])
    return f.filled(host=host if own else None, database=database), conf


def _node_groups(config: SlurmConfig, groups: dict[str, nodes.Group], types: Json) -> Json:
    declared = {}
    for name, group in groups.items():
        fields, conf = nodes.plain_fields(group, config.release)
        if group.hosts == [name]:
            del fields["hosts"]
        resources = nodes.gres_fields(group, types)
        try:
            NodeGroup.model_validate(resources)
        except ValidationError:
            resources = {}
        declared[name] = f.filled(**fields, **resources, conf=conf)
    return declared


def draft(config: SlurmConfig, had_password: bool) -> tuple[Json, dict[str, nodes.Group]]:
    alike, sets = nodes.identical_nodes(config), {record.name for record in config.node_sets}
    distinct = {record.text("Nodes"): record for record in config.partitions}.values()
    listed = {name for record in distinct for name in record.hostlist("Nodes")}
    groups = dict(
        zip(nodes.group_names(alike, {*config.line_of, *sets, *listed}), alike, strict=True)
    )
    members = _Members(groups)
    settings = Settings(s for s in config.settings if s.key not in ("ClusterName", "SlurmctldHost"))
    priority, conf = f.split("slurm.conf", settings, _PRIORITY, config.release)
    power, rest = f.split("slurm.conf", settings, elastic.POWER, config.release)
    conf = {key: value for key, value in conf.items() if key in rest}
    dynamic = elastic.dynamic_nodes(config, conf)
    state_dir = conf.get("StateSaveLocation")
    state_dir = (
        conf.pop("StateSaveLocation") if re.fullmatch(r"/[\w.+@/-]+", str(state_dir)) else None
    )
    ours = conf.get("HealthCheckProgram") == OUR_HEALTH_CHECK
    hosts = _hosts(config)
    types: Json = {}
    accounting, dbd_conf = _accounting(config, [*hosts.get("controllers", ()), ""][0], had_password)
    data = f.filled(
        format=FORMAT,
        name=config.settings.text("ClusterName").lower(),
        slurm=f.filled(
            version=config.release,
            defaults="slurm",
            health_check="report" if ours else None,
            state_dir=state_dir,
            conf=conf,
            cgroup_conf=f.split("cgroup.conf", config.cgroup, {}, config.release)[1],
            slurmdbd_conf=dbd_conf,
        ),
        **hosts,
        accounting=accounting,
        nodes=(declared := _node_groups(config, groups, types)),
        gpu_types=types,
        node_sets={
            r.name: f.filled(nodes=r.text("Nodes"), feature=r.text("Feature"))
            for r in config.node_sets
        },
        partitions={
            record.name: _partition(config, record, members) for record in config.partitions
        },
        priority=priority,
        topology=_shape(config.topology, members),
        topologies={
            one.name: f.filled(default=one.is_default or None) | _shape(one.records, members)
            for one in config.topologies
        },
        power_saving=f.filled(**power, actions=elastic.actions(config)),
        dynamic_nodes=dynamic,
    )
    data.setdefault("nodes", declared)
    return data, groups


def _settle_gres(
    data: Json, groups: dict[str, nodes.Group], lowered: SlurmConfig, shared: list[Record]
) -> None:
    """`shared` are the lines of gres.conf of the dynamic nodes that reach every node."""
    ours = meaning.nodes(lowered)
    for name, group in groups.items():
        entry, node = data["nodes"][name], ours.get(next(iter(group.hosts), ""))
        if node is None:
            continue
        same_line = node.settings.get("gres") == meaning.of_node(group.line, lowered.release).get(
            "gres"
        )
        if not same_line:
            for field in ("gpus", "gres"):
                entry.pop(field, None)
            entry["conf"] = {**entry.pop("conf", {}), "Gres": group.line.text("Gres") or None}
        if not same_line or node.devices != meaning.of_gres(group.records):
            for field in ("links", "autodetect"):
                entry.pop(field, None)
            for gpu_set in entry["gpus"] if isinstance(entry.get("gpus"), list) else ():
                gpu_set.pop("socket", None)
            entry["gres_conf"] = nodes.gres_conf(group, shared)
    used = str([entry.get("gpus") for entry in data["nodes"].values()])
    data["gpu_types"] = {
        name: kind for name, kind in data.get("gpu_types", {}).items() if repr(name) in used
    }


def _residue(
    kind: str, original: Settings, derived: Settings, conf: Json, release: str
) -> Iterator[tuple[str, object]]:
    """`derived` is what the fields give alone."""
    wanted, given = (meaning.of_settings(kind, side, release) for side in (original, derived))
    for key, value in conf.items():
        if wanted.get(key.lower()) != given.get(key.lower()):
            yield key, value
    for setting in derived:
        if setting.key not in original:
            yield setting.key, None
    if kind == "slurm.conf" and wanted.get("slurmctldhost") != given.get("slurmctldhost"):
        yield "SlurmctldHost", [setting.value for setting in original.all("SlurmctldHost")]


def settle(data: Json, groups: dict[str, nodes.Group], config: SlurmConfig) -> Json:
    """Raises ValidationError where the files hold a value that no model can."""
    slurm = data["slurm"]
    confs = {key: slurm.pop(key, {}) for key in ("conf", "cgroup_conf", "slurmdbd_conf")}
    try:
        cluster = Cluster.model_validate(data)
    finally:
        slurm |= f.filled(**confs)
    if oversize := list(size.limits(cluster)):
        fix = "check the ranges of the hostlists, or write Nodes=ALL where it fits"
        raise Refused(*(finding._replace(fix=fix, place=config.place) for finding in oversize))
    lowered, _ = lower(cluster)
    shared = [record for record in gres.of_dynamic_nodes(config) if "NodeName" not in record]
    _settle_gres(data, groups, lowered, shared if "dynamic_nodes" in data else [])
    for field, kind, original, derived in (
        ("conf", "slurm.conf", config.settings, lowered.settings),
        ("slurmdbd_conf", "slurmdbd.conf", config.dbd, lowered.dbd),
    ):
        slurm[field] = dict(_residue(kind, original, derived, confs[field], config.release))
    if (
        config.dbd.text("DbdPort", "6819") != "6819"
        and "AccountingStoragePort" not in config.settings
    ):
        slurm["conf"]["AccountingStoragePort"] = None  # which a model would derive from DbdPort
    data["slurm"] = f.filled(**slurm)
    return data
