"""topology.conf and topology.yaml, of which slurmctld merely logs some mistakes."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from clustergen import hostlist
from clustergen.findings import Finding, Severity, did_you_mean, error, warning
from clustergen.slurm.checks.effects import with_effect
from clustergen.slurm.checks.partitions import unknown_nodes
from clustergen.slurm.config import Record, SlurmConfig, Topology
from clustergen.slurm.topology_yaml import torus_size

_UNITS = {"tree": "switch", "block": "block", "ring": "ring", "torus3d": "torus"}
_LONGEST_RING = 16


def _units(topology: Topology) -> list[Record]:
    head = f"{_UNITS.get(topology.kind, '').title()}Name"
    return [record for record in topology.records if record.head.key == head]


def unread_files(config: SlurmConfig) -> Iterator[Finding]:
    if config.topology and not config.reads_topology_conf:
        message, fix = "Slurm does not read topology.conf", "remove it, or set TopologyPlugin"
        if config.topologies_in_force:
            fix = "remove it, as topology.yaml takes its place"
        yield warning("topology", message, fix, config.topology[0].head.place)
    if config.settings.text("TopologyPlugin").endswith("torus3d") and not config.topologies:
        message = "a torus can be declared only in topology.yaml"
        yield with_effect(
            error("topology", message, "declare it there", config.place_of("TopologyPlugin")),
            stops=True,
        )


def each_topology(config: SlurmConfig) -> Iterator[Finding]:
    checks = {"tree": _switches, "block": _blocks, "ring": _rings, "torus3d": _toruses}
    for topology in config.topologies_in_force:
        if topology.kind in checks:
            yield from _lines(config, topology)
            yield from _members(config, topology)
            yield from checks[topology.kind](config, topology)


def _lines(config: SlurmConfig, topology: Topology) -> Iterator[Finding]:
    unit, units, seen = _UNITS[topology.kind], _units(topology), set()
    if topology.kind in ("ring", "torus3d") and config.release < "26.05" and config.topologies:
        message = f"a {unit} needs Slurm 26.05, and {config.release} stops on it"
        yield error("topology", message, "use switches or blocks", topology.place)
    for record in set(topology.records).difference(units):
        if (topology.kind, record.head.key[:5]) != ("block", "Block"):
            message = f"topology/{topology.kind} has no line that starts with {record.head.key}"
            yield with_effect(
                error("topology", message, "remove it", record.head.place), stops=True
            )
    for record in units:
        if record.name in seen or not record.name:
            problem = f'"{record.name}" is defined a second time' if record.name else "has no name"
            fix = "give each its own name"
            yield with_effect(
                error("topology", f"the {unit} {problem}", fix, record.head.place), stops=True
            )
        seen.add(record.name)
    if not units and (config.topologies or "topology.conf" in (config.other_files or ())):
        message, stops = f"the topology has no {unit}", config.release >= "25.11"
        severity = error if stops else warning
        yield with_effect(
            severity("topology", message, "add one, or remove it", topology.place), stops
        )


def _members(config: SlurmConfig, topology: Topology) -> Iterator[Finding]:
    unit, units = _UNITS[topology.kind], _units(topology)
    placed: set[str] = set()
    for record in units:
        # A file may still name a node that has gone. In a model, it is a slip of the pen.
        for finding in () if config.has_dynamic_nodes else unknown_nodes(config, record, unit):
            severity = Severity.ERROR if config.other_files is None else Severity.WARNING
            yield with_effect(finding._replace(severity=severity), stops=False)
        hosts = record.hostlist("Nodes")
        if unit in ("block", "torus") and (twice := [host for host in hosts if host in placed]):
            message = f"{hostlist.fold(twice)} is in more than one {unit}"
            yield with_effect(
                error("topology", message, "keep it in one", record.place_of("Nodes"), twice),
                unit == "torus",
            )
        placed.update(hosts)
    is_for_all = len(config.topologies) < 2 and not any("regions" in record for record in units)
    if placed and is_for_all and (left := [host for host in config.line_of if host not in placed]):
        yield warning(
            "node-outside-topology",
            f"the topology leaves out {hostlist.fold(left)}, so no job can span it and the rest",
            "add it to a switch or block",
            units[0].head.place,
            left,
        )


def _switches(config: SlurmConfig, topology: Topology) -> Iterator[Finding]:
    records = {record.name: record for record in _units(topology)}
    for name, record in records.items():
        below = ("Nodes" in record) + ("Switches" in record)
        # From 25.05, nodes can join an empty switch later.
        if below == 2 or (below == 0 and config.release < "25.05"):
            message = f'switch "{name}" needs either nodes or switches below it'
            yield with_effect(
                error("topology", message, "give exactly one of the two", record.head.place),
                not config.topologies,
            )
        for child in record.hostlist("Switches"):
            if child not in records:
                message = f'switch "{name}" names the switch "{child}", which is not defined'
                fix = did_you_mean(child, records, "define it, or remove it here")
                yield error("topology", message, fix, record.place_of("Switches"))
                break
    try:
        TopologicalSorter({n: r.hostlist("Switches") for n, r in records.items()}).prepare()
    except CycleError as cycle:
        loop = cycle.args[1]
        message = f"the switches form a loop: {' > '.join(loop)}"
        yield error("topology", message, "make them a tree", records[loop[0]].head.place)


def _blocks(config: SlurmConfig, topology: Topology) -> Iterator[Finding]:
    blocks = _units(topology)
    counts = [sum(host in config.line_of for host in block.hostlist("Nodes")) for block in blocks]
    base = next(filter(None, counts), 0)
    for record in (record for record in topology.records if "BlockSizes" in record):
        leading = (re.match(r"[0-9]{1,9}", size) for size in record.items("BlockSizes"))
        sizes = [int(size[0]) if size else 0 for size in leading] or [0]
        base = sizes[0]
        is_valid = base > 0 and all(size / base in {2**n for n in range(16)} for size in sizes)
        if not is_valid or list(map(str, sorted(set(sizes)))) != record.items("BlockSizes"):
            message = "each block size must be the first times a power of two, in rising order"
            yield with_effect(
                error("topology", message, "write them like 4,8,16", record.head.place),
                not is_valid,
            )
            return
    if blocks and not base:
        message = "no block has a node, and no block size is given"
        yield with_effect(
            error("topology", message, "list their nodes", blocks[0].head.place), stops=True
        )
    for block, count in zip(blocks, counts, strict=True):
        if count < base:
            stops = "24.05" <= config.release <= "24.11"
            message = f'block "{block.name}" has fewer nodes than the first block size, {base}'
            if stops:
                yield with_effect(
                    error("topology", message, "lower the size", block.head.place), stops=True
                )
            elif not config.has_dynamic_nodes:
                yield with_effect(
                    warning("topology", message, "add the rest later", block.head.place),
                    stops=False,
                )
            return


def _rings(config: SlurmConfig, topology: Topology) -> Iterator[Finding]:
    for ring in _units(topology):
        if len(ring.hostlist("Nodes")) > _LONGEST_RING:
            message = f'ring "{ring.name}" has more than {_LONGEST_RING} nodes'
            yield with_effect(
                error("topology", message, "split it", ring.place_of("Nodes")), stops=True
            )


def _toruses(config: SlurmConfig, topology: Topology) -> Iterator[Finding]:
    for torus in _units(topology):
        size, count = torus_size(torus), len(torus.hostlist("Nodes"))
        if not size or count not in (0, size):
            message = f'torus "{torus.name}" has room for {size} nodes and lists {count}'
            yield with_effect(
                error("topology", message, "make x times y times z its nodes", torus.head.place),
                stops=True,
            )


def references(config: SlurmConfig) -> Iterator[Finding]:
    """Topology= of a partition is a name. A node's is a list of name:unit."""
    if config.release < "25.05":
        return
    known = {one.name: one for one in config.topologies_in_force}
    known = known or {"default": Topology("default", "flat", [])}
    for line in (line for line in (*config.partitions, *config.nodes) if "Topology" in line):
        is_node, place = line.head.key == "NodeName", line.place_of("Topology")
        items = line.items("Topology") if is_node else [line.text("Topology")]
        for name, *path in (item.split(":") if is_node else [item] for item in items):
            if name not in known:
                message = f'there is no topology "{name}"'
                yield with_effect(
                    error("topology", message, did_you_mean(name, known, "define it"), place),
                    stops=True,
                )
            elif path and known[name].kind != "flat":
                units = [record.name for record in _units(known[name])]
                if path[0] not in units:
                    message = f'the topology "{name}" has no "{path[0]}"'
                    yield with_effect(
                        error("topology", message, did_you_mean(path[0], units, "add it"), place),
                        stops=True,
                    )


CHECKS = (unread_files, each_topology, references)
