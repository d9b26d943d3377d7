"""Node groups as NodeName lines. A host with an exception gets a line of its own."""

from clustergen import hostlist
from clustergen.host.spec.hardware_facts import ETHERNET, INFINIBAND
from clustergen.host.spec.node_spec import DOWN_REASON, Card, NodeSpec, Ports
from clustergen.model.hardware import HostException, NodeGroup
from clustergen.model.lowering import gpus as gpu_lowering
from clustergen.model.lowering.draft import Draft, Lowering
from clustergen.model.values import Conf
from clustergen.slurm import hardware
from clustergen.slurm.config import Gres, NodeLine, Record, Setting


def add_nodes(work: Lowering) -> None:
    cluster = work.cluster
    for name in cluster.nodes:
        hosts = cluster.hosts_of(name).names
        usual = [host for host in hosts if host not in cluster.exceptions]
        if usual:
            _add_line(work, name, usual, None)
        for host in (host for host in hosts if host in cluster.exceptions):
            _add_line(work, name, [host], cluster.exceptions[host])


def _other_gres(group: NodeGroup) -> list[Gres]:
    return [
        Gres(key.lower(), gres.type, gres.count or len(gres.files) or 1)
        for key, gres in group.gres.items()
    ]


def _group_line(
    work: Lowering, name: str, hosts: list[str], gpus: list[gpu_lowering.Gpu]
) -> NodeLine:
    group, line = work.cluster.nodes[name], NodeLine()
    line.group, line.hosts, line.comment = name, hosts, name
    draft = Draft(work, "node", line, "nodes", name)
    draft.field("NodeName", hostlist.fold(hosts), "hosts")
    _add_addresses(work, line)
    draft.fields |= {
        key.lower(): "addresses" for key in ("NodeAddr", "NodeHostname") if key in line
    }
    draft.field("CPUs", group.cpus, "cpus")
    draft.field("Sockets", group.sockets, "sockets")
    draft.field("CoresPerSocket", group.cores_per_socket, "cores_per_socket")
    draft.field("ThreadsPerCore", group.threads_per_core, "threads_per_core")
    draft.derive("RealMemory", max(group.memory * 95 // 100, 1) if group.memory else None)
    draft.field("RealMemory", group.real_memory, "real_memory")
    entries = [*gpu_lowering.gres_entries(work.cluster, gpus), *_other_gres(group)]
    draft.extend("Gres", map(str, entries), "gpus" if gpus else "gres")
    draft.field("RestrictedCoresPerGPU", group.reserved_cores_per_gpu, "reserved_cores_per_gpu")
    draft.extend("Features", group.features, "features")
    draft.field("Weight", group.weight, "weight")
    draft.overlay(group.conf, "conf")
    return line


def _add_line(work: Lowering, name: str, hosts: list[str], exception: HostException | None) -> None:
    group = work.cluster.nodes[name]
    gpus = gpu_lowering.declared_gpus(work.cluster, group)
    line = sound = _group_line(work, name, hosts, gpus)
    if exception:
        gpus = gpu_lowering.without_dead(gpus, exception)
        line = _group_line(work, name, hosts, gpus)
        line.comment = f"{name}, except: {exception.reason}"
        own = Draft(work, "node", line, "exceptions", hosts[0])
        own.field("RealMemory", exception.real_memory, "real_memory")
        if exception.down:
            own.field("State", "DRAIN", "down")
            own.field("Reason", DOWN_REASON + exception.reason, "reason")
    work.config.nodes.append(line)
    work.sound_lines.setdefault(name, sound)
    if group.gres_conf is None:
        expected = _derive_gres(work, line, gpus, _other_gres(group), exception)
    else:
        expected = _pass_gres_through(work, line, group.gres_conf)
    line.declared = _with_exception(_with_health(work, group, expected), exception)


def _with_health(work: Lowering, group: NodeGroup, expected: NodeSpec) -> NodeSpec:
    health, kinds = work.cluster.health, ((INFINIBAND, group.infiniband), (ETHERNET, group.roce))
    return expected._replace(
        nvswitch=group.nvswitch,
        ports=tuple(Ports(kind, p.ports, p.rate, tuple(p.adapters)) for kind, p in kinds if p),
        gpudirect=group.gpudirect,
        power_limit=group.power_limit,
        mounts=tuple(group.mounts),
        free_disk=tuple((path, int(size)) for path, size in group.free_disk.items()),
        strays=health.stray_processes and expected.has_nvidia_gpus,
        drain_for=health.drained_codes,
        report_only=tuple(health.report_only),
    )


def _derive_gres(
    work: Lowering,
    line: NodeLine,
    gpus: list[gpu_lowering.Gpu],
    others: list[Gres],
    exception: HostException | None,
) -> NodeSpec:
    cluster, name = work.cluster, line.group
    group = cluster.nodes[name]
    # Slurm cannot be told to pass over one of the cards that it detects.
    detects_whole_cards = group.autodetect and not (exception and exception.dead_gpus)
    expected = hardware.of_layout(line)._replace(
        cards=tuple(gpu.card for gpu in gpus),
        autodetect=any(gpu.card.mig for gpu in gpus) or (bool(gpus) and detects_whole_cards),
        owns_mig=work.production,
        vendor=gpu_lowering.vendor_of(cluster, group),
    )
    size, whole = line.layout.cores_per_socket, _with_exception(expected, exception)
    if not expected.autodetect:
        _keep_detection_off(work, line)
    work.config.gres += gpu_lowering.gres_lines(cluster, name, line.name, gpus, whole, size)
    for (key, gres), entry in zip(group.gres.items(), others, strict=True):
        pairs = {"NodeName": line.name, "Name": entry.name, "Type": entry.type}
        pairs |= {"File": hostlist.fold(gres.files), "Count": str(entry.amount)}
        pairs |= {"Flags": None if gres.files or not work.production else "CountOnly"}
        place = cluster.place("nodes", name, "gres", key)
        work.config.gres.append(Record(Setting(k, v, place) for k, v in pairs.items() if v))
    return expected


def _keep_detection_off(work: Lowering, line: NodeLine) -> None:
    """The AutoDetect line of the dynamic nodes names no node, and so reaches every one."""
    if any("AutoDetect" in record and "NodeName" not in record for record in work.dynamic_gres):
        pairs = (Setting("NodeName", line.name), Setting("AutoDetect", "off"))
        work.config.gres.append(Record(pairs))


def _pass_gres_through(work: Lowering, line: NodeLine, lines: list[Conf]) -> NodeSpec:
    """The lines say where the cards are, and gpu_types still says what they are."""
    cluster, records = work.cluster, [Record() for _ in lines]
    for index, (record, conf) in enumerate(zip(records, lines, strict=True)):
        draft = Draft(work, "gres.conf", record, "nodes", line.group, "gres_conf", index)
        draft.field("NodeName", line.name)
        draft.overlay(conf)
    if not any("AutoDetect" in record for record in records):
        _keep_detection_off(work, line)
    work.config.gres += records
    shared = [
        record for record in work.dynamic_gres if "NodeName" not in record and "Name" in record
    ]
    expected = hardware.of_files(line, shared + records)
    kinds = (gpu_lowering.prototype(cluster, s.type) for s in cluster.nodes[line.group].gpus)
    known = {
        card.type: {"product": card.product, "memory": card.memory}
        for card in kinds
        if card.product
    }
    cards = (Card(**{**card._asdict(), **known.get(card.type, {})}) for card in expected.cards)
    return expected._replace(cards=tuple(cards))


def _add_addresses(work: Lowering, line: NodeLine) -> None:
    for key, field, table in (
        ("NodeHostname", "hostnames", work.hostnames),
        ("NodeAddr", "addresses", work.addresses),
    ):
        if any(host in table for host in line.hosts):
            values = (table.get(host) or work.hostnames.get(host, host) for host in line.hosts)
            line.put(Setting(key, hostlist.fold(values), work.cluster.place(field)))


def _with_exception(expected: NodeSpec, exception: HostException | None) -> NodeSpec:
    if not exception:
        return expected
    return expected._replace(
        dead_gpus=tuple(gpu.pci for gpu in exception.dead_gpus),
        waive=tuple(exception.waive),
        down=exception.down,
        reason=exception.reason,
        until=exception.until.isoformat() if exception.until else None,
    )
