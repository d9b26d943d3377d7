"""The declared topology against the cables and the NVLink domains. Pure."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from clustergen.findings import Finding
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import HardwareFacts
from clustergen.slurm.config import SlurmConfig
from clustergen.validation.fabric import Cabling

LEAF, BLOCK = "SwitchName", "BlockName"


def declared(config: SlurmConfig, key: str) -> list[dict[str, list[str]]]:
    """For each topology in force that has them, its leaves or its blocks with their nodes."""
    shapes = (
        {r.text(key): r.hostlist("Nodes") for r in shape.records if key in r and "Nodes" in r}
        for shape in config.topologies_in_force
    )
    return list(filter(None, shapes))


def domains_of(seen: HardwareFacts) -> set[str]:
    return {gpu.domain for gpu in seen.nvml.gpus if gpu.domain}


def _differs(node: str, message: str) -> Finding:
    return found("cabling-differs", message)._replace(nodes=(node,))


def _misplaced(
    parts: Mapping[str, list[str]], actual: Mapping[str, str], aliases: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """The nodes, each with its declared part, that are not where that part is.

    A site's names need not be the switches' own, so a part is otherwise where most of it is.
    """
    homes: dict[str, set[str]] = {}
    for part, nodes in parts.items():
        counts = Counter(actual[node] for node in nodes if node in actual)
        home = aliases.get(part) or next((place for place, _ in counts.most_common(1)), "")
        for node in nodes:
            homes.setdefault(node, set()).add(home)  # a node can be on several leaves
    for part, nodes in parts.items():
        yield from ((n, part) for n in nodes if n in actual and actual[n] not in homes[n])


def stray_cables(seen: Cabling, chosen: Collection[str]) -> Iterator[Finding]:
    leaf_of = {host: group.names[0] for group in seen.groups for host in group.hosts}
    for node, switches in seen.strays.items():
        if node in chosen:
            message = (
                f"it is on the leaf {leaf_of[node]}, and also has a cable to {', '.join(switches)}"
            )
            yield _differs(node, message)


def switches(config: SlurmConfig, seen: Cabling, chosen: Collection[str]) -> Iterator[Finding]:
    actual = {host: group.names[0] for group in seen.groups for host in group.hosts}
    aliases = {name: group.names[0] for group in seen.groups if group.hosts for name in group.names}
    for leaves in declared(config, LEAF):
        for node, leaf in _misplaced(leaves, actual, aliases):
            if node in chosen:
                yield _differs(node, f"it is declared on {leaf}, and is cabled to {actual[node]}")
        for node in (
            n for nodes in leaves.values() for n in nodes if n in chosen and n not in actual
        ):
            message = "it is not on the InfiniBand fabric, so its leaf switch was not checked"
            yield found("not-judged", message, fix="see `ibstat` there")._replace(nodes=(node,))
    yield from stray_cables(seen, chosen)


def blocks(config: SlurmConfig, seen: Mapping[str, HardwareFacts]) -> Iterator[Finding]:
    actual = {node: " and ".join(sorted(own)) for node in seen if (own := domains_of(seen[node]))}
    for parts in declared(config, BLOCK):
        for node, block in _misplaced(parts, actual, {}):
            message = (
                f"it is in the NVLink domain {actual[node]}, and most of the block {block} is not"
            )
            yield _differs(node, message)
