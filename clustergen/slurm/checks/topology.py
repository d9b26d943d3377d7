"""topology.conf, of which slurmctld merely logs some mistakes."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from clustergen import hostlist
from clustergen.findings import Finding, did_you_mean, error, warning
from clustergen.slurm.checks.partitions import unknown_nodes
from clustergen.slurm.config import SlurmConfig


def members(config: SlurmConfig) -> Iterator[Finding]:
    placed: set[str] = set()
    for record in config.topology:
        is_block = "BlockName" in record
        yield from unknown_nodes(config, record, "block" if is_block else "switch")
        hosts = record.hostlist("Nodes")
        if is_block and (twice := [host for host in hosts if host in placed]):
            message = f"{hostlist.fold(twice)} is in more than one block"
            yield error("topology", message, "keep it in one", record.place_of("Nodes"), twice)
        placed.update(hosts)
    if placed and (left := [host for host in config.line_of if host not in placed]):
        yield warning(
            "node-outside-topology",
            f"the topology leaves out {hostlist.fold(left)}, so no job can span it and the rest",
            "add it to a switch or block",
            config.topology[0].head.place,
            left,
        )


def switches(config: SlurmConfig) -> Iterator[Finding]:
    records = {record.name: record for record in config.topology if "SwitchName" in record}
    for name, record in records.items():
        if bool(record.text("Nodes")) == bool(record.text("Switches")):
            message = f'switch "{name}" needs either nodes or switches below it'
            yield error("topology", message, "give exactly one of the two", record.head.place)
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


def block_sizes(config: SlurmConfig) -> Iterator[Finding]:
    blocks = [record for record in config.topology if "BlockName" in record]
    for record in (record for record in config.topology if "BlockSizes" in record):
        sizes = [int(size) if size.isdigit() else 0 for size in record.items("BlockSizes")]
        ratios = [size / sizes[0] for size in sizes] if sizes and min(sizes) > 0 else [0.0]
        if sizes != sorted(set(sizes)) or any(r not in {2**n for n in range(17)} for r in ratios):
            message = "each block size must be the first times a power of two, in rising order"
            yield error("topology", message, "write them like 4,8,16", record.head.place)
        elif small := [b.name for b in blocks if len(b.hostlist("Nodes")) < sizes[0]]:
            message = f'block "{small[0]}" has fewer nodes than the first block size, {sizes[0]}'
            yield error("topology", message, "lower the size", record.head.place)


CHECKS = (members, switches, block_sizes)
