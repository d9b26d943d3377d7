"""Node lines: names, addresses, CPU layout and memory."""

import re
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, error, warning
from clustergen.host.system.membership import is_loopback
from clustergen.slurm.checks.effects import fatal, with_effect
from clustergen.slurm.config import SlurmConfig, parse_numbers


def required_keys(config: SlurmConfig) -> Iterator[Finding]:
    for key, present in (
        ("ClusterName", "ClusterName" in config.settings),
        ("SlurmctldHost", config.controllers),
    ):
        if not present:
            message = f"{key} is missing, and Slurm does not start without it"
            yield error("missing-key", message, f"set {key}", config.place)
    if config.dbd:
        for key in ("DbdHost", "StorageType"):
            if key not in config.dbd:
                message = f"{key} is missing from slurmdbd.conf"
                yield with_effect(
                    error("missing-key", message, f"set {key}", next(iter(config.dbd)).place),
                    key == "StorageType",
                )
    if len(set(config.controllers)) < len(config.controllers):
        place = config.place_of("SlurmctldHost", "BackupController")
        yield with_effect(
            error("duplicate-node", "a controller is named twice", "keep one", place), stops=True
        )


def node_count(config: SlurmConfig) -> Iterator[Finding]:
    total, most = len(config.line_of), config.settings.number("MaxNodeCount")
    if not total and not most:
        message = "the cluster has no compute node"
        yield with_effect(
            error("no-nodes", message, "add one", config.place), config.release == "22.05"
        )
    if most is not None and most < total and (most or config.release > "22.05"):
        yield error(
            "too-many-nodes",
            f"MaxNodeCount={most} is below the {total} nodes defined",
            "raise it or remove it",
            config.place_of("MaxNodeCount"),
        )


def duplicate_nodes(config: SlurmConfig) -> Iterator[Finding]:
    seen: dict[str, str] = {}
    for line in config.nodes:
        repeats = []
        for host in line.hosts:
            if host.lower() in seen:
                repeats.append(host)
            else:
                seen[host.lower()] = host
        if repeats:
            is_exact = any(seen[host.lower()] == host for host in repeats)
            message = f"{hostlist.fold(repeats)} is defined a second time"
            message += ", and slurmctld stops on it" if is_exact else ", in other letters"
            fix = "define each node once; it can still be in several partitions"
            finding = error("duplicate-node", message, fix, line.head.place, repeats)
            yield finding if is_exact else with_effect(finding, stops=False)
    for node_set in config.node_sets if config.release >= "24.11" else ():
        if node_set.name in config.line_of and config.other_files is not None:
            message = f"{node_set.name} is a node set, and a node as well"
            yield with_effect(
                error("name-clash", message, "rename the set", node_set.head.place), stops=True
            )


def reserved_names(config: SlurmConfig) -> Iterator[Finding]:
    for line in config.nodes:
        for host in line.hosts:
            if host.upper() in ("ALL", "DEFAULT"):
                message = f"{host} is a reserved word, not a node's name"
                yield error("reserved-name", message, "rename the node", line.head.place)


def addresses(config: SlurmConfig) -> Iterator[Finding]:
    several = len({*config.line_of, *config.controllers}) > 1
    for key in ("NodeAddr", "NodeHostname", "BcastAddr"):
        owners: dict[tuple[str, str], str] = {}
        for line in (line for line in config.nodes if key in line):
            values, place = line.hostlist(key), line.place_of(key)
            is_shared = len(values) == 1 and ("Port" in line or key == "BcastAddr")
            if len(values) not in (0, len(line.hosts)) and not is_shared:
                yield with_effect(
                    error(
                        "address-count",
                        f"{key} has {len(values)} entries for the {len(line.hosts)} of {line.name}",
                        "give one for each node, in the same order",
                        place,
                    ),
                    len(values) > 1,
                )
                continue
            if key == "BcastAddr":
                continue
            pairs = list(zip(line.hosts, values, strict=False))
            port = line.text("Port")
            if shared := [h for h, v in pairs if owners.setdefault((v, port), h) != h]:
                message = f"{hostlist.fold(shared)} has the same {key} as another node"
                yield error("duplicate-address", message, "give each its own", place, shared)
            if several and not port and (local := [h for h, v in pairs if is_loopback([v])]):
                message = f"{hostlist.fold(local)} has a loopback {key}, which no peer can reach"
                yield error("loopback-address", message, "give its network address", place, local)


def _entries(ports: str) -> int:
    """Nodes with addresses of their own may have the same port, which then counts again."""
    return sum(len(parse_numbers(part) or ()) for part in ports.split(","))


def ports(config: SlurmConfig) -> Iterator[Finding]:
    for line in (line for line in config.nodes if line.text("Port")):
        numbers, place = parse_numbers(line.text("Port")), line.place_of("Port")
        if not numbers or min(numbers) < 1 or max(numbers) > 65535:
            message = f"Port={line.text('Port')[:60]!r} is not a port or a list of ports"
            yield with_effect(
                error("bad-value", message, "write 6818, or 7001-7004", place), stops=True
            )
        elif (count := _entries(line.text("Port"))) not in (1, len(line.hosts)):
            message = f"Port has {count} entries for the {len(line.hosts)} of {line.name}"
            yield with_effect(
                error("address-count", message, "give one, or one for each node", place), stops=True
            )


def cpu_layout(config: SlurmConfig) -> Iterator[Finding]:
    is_strict = config.release == "22.05" and config.select_type != "linear"
    for line in config.nodes:
        layout = line.layout
        threads = layout.cores * layout.threads_per_core
        if "Sockets" in line and "SocketsPerBoard" in line:
            yield error(
                "cpu-layout",
                f"{line.name} has both Sockets and SocketsPerBoard",
                "keep one",
                line.place_of("SocketsPerBoard"),
            )
        elif layout.cpus not in (layout.sockets, layout.cores, threads):
            yield error(
                "cpu-layout",
                f"{line.name} has {layout.cpus} CPUs, but its layout gives {layout.cores} cores "
                f"and {threads} threads; Slurm would reset the count",
                "remove the CPU count, or correct sockets, cores and threads",
                line.place_of("CPUs", "Procs"),
            )
        elif is_strict and layout.cpus not in (layout.cores, threads):
            message = f"Slurm 22.05 stops on {line.name}, whose CPUs are its sockets"
            yield fatal(error("cpu-layout", message, "remove the CPU count", line.place_of("CPUs")))
        elif threads > 65533:
            message = f"{line.name} has {threads} CPUs, and Slurm counts to 65,533"
            cpus, cores = threads % 2**16, layout.cores % 2**16  # as Slurm's counts wrap around
            yield with_effect(
                error("cpu-layout", message, "correct the layout", line.place_of("Sockets")),
                is_strict and cpus not in (cores, cores * layout.threads_per_core),
            )
        elif line.amount("gpu") and layout.sockets > 8 and layout.cores_per_socket == 1:
            yield warning(
                "cpus-without-layout",
                f"Slurm reads {line.name} as {layout.sockets} one-core sockets, "
                "so jobs are not placed near their GPUs",
                "give sockets, cores per socket and threads per core (`slurmd -C` prints them)",
                line.place_of("CPUs", "Procs"),
            )


def reserves(config: SlurmConfig) -> Iterator[Finding]:
    for line in config.nodes:
        for key, whole, what in (
            ("MemSpecLimit", line.number("RealMemory") or 1, "MiB"),
            ("CoreSpecCount", line.layout.cores, "cores"),
        ):
            if (line.number(key) or 0) >= whole:
                yield error(
                    "reserve-too-large",
                    f"{key} leaves jobs none of the {whole} {what} of {line.name}",
                    "lower it",
                    line.place_of(key),
                )


def whole_sockets(config: SlurmConfig) -> Iterator[Finding]:
    """Where jobs get whole sockets, one must be free of the cores that are kept for the system."""
    by_socket = config.settings.words("SelectTypeParameters") & {"cr_socket", "cr_socket_memory"}
    for line in (
        config.nodes if by_socket and not config.settings.is_on("AllowSpecResourcesUsage") else ()
    ):
        layout, kept = line.layout, parse_numbers(line.text("CpuSpecList")) or ()
        size = layout.cores_per_socket * layout.threads_per_core
        touched = len({cpu // size for cpu in kept if cpu < layout.cpus})
        cores = line.number("CoreSpecCount") or 0
        cores = 0 if kept else 1 if cores >= layout.cores else cores  # as Slurm resets it
        if touched >= layout.sockets or cores > layout.cores - layout.cores_per_socket:
            message = f"under CR_Socket, the reserved cores of {line.name} leave jobs no socket"
            place = line.place_of("CpuSpecList", "CoreSpecCount")
            yield with_effect(
                error("reserve-too-large", message, "reserve them on one socket", place), stops=True
            )


def hostlist_suffixes(config: SlurmConfig) -> Iterator[Finding]:
    if config.release >= "23.11":
        return
    for line in config.nodes:
        if re.search(r"\][^,\[\]]+(,|$)", line.name):
            yield error(
                "bad-value",
                f"Slurm {config.release} cannot read text after the brackets of {line.name}",
                "list the names one by one",
                line.head.place,
            )


CHECKS = (
    required_keys,
    node_count,
    duplicate_nodes,
    reserved_names,
    addresses,
    ports,
    cpu_layout,
    reserves,
    whole_sockets,
    hostlist_suffixes,
)
