"""Names, addresses, memory and exceptions."""

import datetime
import ipaddress
import re
from collections import Counter
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, did_you_mean, error, warning
from clustergen.host.spec.finding_codes import CODES
from clustergen.host.system.membership import is_loopback
from clustergen.model.cluster import Cluster, paired
from clustergen.model.values import Hostlist
from clustergen.slurm.config import SlurmConfig


def group_names(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name in cluster.nodes:
        place = cluster.place("nodes", name)
        if name.upper() == "ALL":
            yield error("reserved-name", f"{name} means every node", "rename the group", place)
        elif name in config.line_of and cluster.hosts_of(name).names != [name]:
            message = f"{name} is both a group and a host, so a partition could mean either"
            yield error("name-clash", message, "rename the group", place)


def node_sets(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name in cluster.node_sets:
        if name in config.line_of or name in cluster.nodes:
            message = f"{name} is a node set, and a node or group as well"
            yield error("name-clash", message, "rename the set", cluster.place("node_sets", name))


def host_names(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    lists: dict[tuple[str, ...], Hostlist] = {
        ("nodes", name, "hosts"): cluster.hosts_of(name) for name in cluster.nodes
    }
    lists |= {(f,): hosts for f in ("controllers", "login") if (hosts := getattr(cluster, f))}
    for path, hosts in lists.items():
        if digits := [name for name in hostlist.samples(hosts) if name.isdigit()]:
            message = f"{digits[0]} is all digits, which a resolver reads as an address"
            yield error("bad-hostlist", message, "start names with a letter", cluster.place(*path))
    controllers = cluster.controllers.names
    if not controllers or len(set(controllers)) < len(controllers):
        message = "controllers must name at least one host, and each once"
        yield error("bad-hostlist", message, "correct the list", cluster.place("controllers"))
    for host in cluster.service_hosts:
        if host.lower() in ("all", "ungrouped"):
            message = f"{host} is a reserved word, not a host's name"
            yield error("reserved-name", message, "rename the host", cluster.place("controllers"))


def address_tables(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    known = {*config.line_of, *cluster.service_hosts}
    for field in ("addresses", "hostnames"):
        seen: set[str] = set()
        for hosts, values in getattr(cluster, field).items():
            place, names = cluster.place(field, hosts), hosts.names
            if hosts.size != values.size:
                message = f"{hosts} is {hosts.size} hosts, and has {values.size} {field}"
                yield error("address-count", message, "give one for each, in order", place)
            if unknown := [name for name in names if name not in known]:
                message = (
                    f"{field} names {hostlist.fold(unknown)}, which is not a host of the cluster"
                )
                yield error("unknown-host", message, "correct it or remove it", place, unknown)
            if again := [name for name in names if name in seen]:
                message = f"{hostlist.fold(again)} is under {field} twice"
                yield error("repeated-key", message, "keep one", place, again)
            seen.update(names)
            for sample in hostlist.samples(values):
                if re.fullmatch(r"[0-9.]+|.*:.*", sample) and not _ip(sample):
                    message = f"{sample} is not an IP address"
                    yield error("bad-value", message, "correct it; use no leading zeros", place)


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def service_addresses(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """Those of compute nodes are checked as NodeAddr."""
    addresses, place = paired(cluster.addresses), cluster.place("addresses")
    uses = Counter(addresses.values())
    several = len({*config.line_of, *cluster.service_hosts}) > 1
    for host in cluster.service_hosts:
        if host in addresses and host not in config.line_of:
            address = addresses[host]
            if uses[address] > 1:
                message = f"{host} shares the address {address} with another host"
                yield error("duplicate-address", message, "give each its own", place, [host])
            if several and is_loopback([address]):
                message = f"{host} has a loopback address, which no peer can reach"
                yield error("loopback-address", message, "give its network address", place, [host])


def node_sizes(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for line in config.nodes if cluster.is_production else ():
        place = cluster.place("nodes", line.group)
        if "RealMemory" not in line:
            message = f'group "{line.group}" has no memory, so Slurm would offer jobs 1 MiB'
            yield error("missing-memory", message, "add memory, or real_memory", place)
        if not any(key in line for key in ("CPUs", "Sockets", "SocketsPerBoard", "CoresPerSocket")):
            message = f'group "{line.group}" has no CPUs, so Slurm would use one of each node'
            yield warning("missing-cpus", message, "add its layout (`slurmd -C`), or cpus", place)
    for name, group in cluster.nodes.items():
        if group.memory and group.real_memory and group.real_memory > group.memory * 0.99:
            yield error(
                "memory-without-margin",
                f"the kernel keeps part of the {group.memory.text} installed, so Slurm would "
                "drain these nodes with Low RealMemory",
                "lower real_memory, or remove it to offer 95%",
                cluster.place("nodes", name, "real_memory"),
            )


def exceptions(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for host, exception in cluster.exceptions.items():
        place = cluster.place("exceptions", host)
        for code in (code for code in exception.waive if code not in CODES):
            fix = did_you_mean(code, CODES, "use a code that `validate` prints")
            where = cluster.place("exceptions", host, "waive")
            yield error("bad-value", f"{code} is not the code of a finding", fix, where)
        if host not in config.line_of:
            fix = did_you_mean(host, list(config.line_of)[:2000], "remove the exception")
            yield error(
                "unknown-node", f"{host} has an exception, but is not a compute node", fix, place
            )
        elif exception.until and exception.until < datetime.date.today():
            yield warning(
                "exception-expired",
                f"the exception for {host} ended on {exception.until} and is still in force",
                "remove it, or move the date",
                cluster.place("exceptions", host, "until"),
            )


def partition_members(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    used = set()
    for record in config.partitions:
        used.update(config.members(record)[0])
        if not record.text("Nodes"):
            message = f'partition "{record.name}" has no nodes, so its jobs never run'
            yield warning("empty-partition", message, "list its nodes", record.head.place)
    for line in config.nodes if config.partitions else ():
        if line not in used:
            message = f"{line.name} is in no partition, so no job can use it"
            yield warning("node-in-no-partition", message, "add it to one", line.head.place)


CHECKS = (
    group_names,
    node_sets,
    host_names,
    address_tables,
    service_addresses,
    node_sizes,
    exceptions,
    partition_members,
)
