"""Node groups as NodeName lines. A host with an exception gets a line of its own."""

from clustergen import hostlist
from clustergen.model.hardware import HostException, NodeGroup
from clustergen.model.lowering import gpus as gpu_lowering
from clustergen.model.lowering.draft import Draft, Lowering
from clustergen.node.expected import DOWN_REASON, Expected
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


def _add_line(work: Lowering, name: str, hosts: list[str], exception: HostException | None) -> None:
    cluster, group, line = work.cluster, work.cluster.nodes[name], NodeLine()
    line.group, line.hosts = name, hosts
    line.comment = f"{name}, except: {exception.reason}" if exception else name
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
    gpus = gpu_lowering.declared_gpus(cluster, group)
    if exception:
        gpus = gpu_lowering.without_dead(gpus, exception)
    others = [
        Gres(key.lower(), gres.type, gres.count or len(gres.files) or 1)
        for key, gres in group.gres.items()
    ]
    entries = [*gpu_lowering.gres_entries(gpus), *others]
    draft.extend("Gres", map(str, entries), "gpus" if gpus else "gres")
    draft.field("RestrictedCoresPerGPU", group.reserved_cores_per_gpu, "reserved_cores_per_gpu")
    draft.extend("Features", group.features, "features")
    draft.field("Weight", group.weight, "weight")
    draft.overlay(group.conf, "conf")
    if exception:
        own = Draft(work, "node", line, "exceptions", hosts[0])
        own.field("RealMemory", exception.real_memory, "real_memory")
        if exception.down:
            own.field("State", "DRAIN", "down")
            own.field("Reason", DOWN_REASON + exception.reason, "reason")
    line.declared = expected = _expected(line, group, gpus, exception)
    work.config.nodes.append(line)
    size = line.layout.cores_per_socket
    work.config.gres += gpu_lowering.gres_lines(cluster, name, line.name, gpus, expected, size)
    for (key, gres), entry in zip(group.gres.items(), others, strict=True):
        pairs = {"NodeName": line.name, "Name": entry.name, "Type": entry.type}
        pairs |= {"File": hostlist.fold(gres.files), "Count": str(entry.amount)}
        pairs |= {"Flags": None if gres.files else "CountOnly"}
        place = cluster.place("nodes", name, "gres", key)
        work.config.gres.append(Record(Setting(k, v, place) for k, v in pairs.items() if v))


def _add_addresses(work: Lowering, line: NodeLine) -> None:
    for key, field, table in (
        ("NodeHostname", "hostnames", work.hostnames),
        ("NodeAddr", "addresses", work.addresses),
    ):
        if any(host in table for host in line.hosts):
            values = (table.get(host) or work.hostnames.get(host, host) for host in line.hosts)
            line.put(Setting(key, hostlist.fold(values), work.cluster.place(field)))


def _expected(
    line: NodeLine, group: NodeGroup, gpus: list[gpu_lowering.Gpu], exception: HostException | None
) -> Expected:
    expected = Expected(
        cards=tuple(gpu.card for gpu in gpus),
        sockets=line.layout.sockets if "Sockets" in line or "SocketsPerBoard" in line else None,
        cores_per_socket=line.number("CoresPerSocket"),
        threads_per_core=line.number("ThreadsPerCore"),
        cpus=line.layout.cpus,
        real_memory=line.number("RealMemory"),
        autodetect=bool(gpus) and (group.autodetect or any(gpu.card.mig for gpu in gpus)),
        nvswitch=group.nvswitch,
    )
    if not exception:
        return expected
    return expected._replace(
        dead_gpus=tuple(gpu.pci for gpu in exception.dead_gpus),
        waive=tuple(exception.waive),
        down=exception.down,
        reason=exception.reason,
        until=exception.until.isoformat() if exception.until else None,
    )
