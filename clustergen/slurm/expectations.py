"""What the hardware of each node must be, for Slurm's files to be true."""

from collections.abc import Iterator
from typing import NamedTuple

from clustergen import hostlist
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.slurm import gres, hardware
from clustergen.slurm.config import NodeLine, SlurmConfig

_OTHER_SOCKETS = {"l3cache_as_socket", "numa_node_as_socket"}


class IdenticalNodes(NamedTuple):
    """Nodes of which the same is expected."""

    line: NodeLine
    nodes: list[str]
    expected: NodeSpec

    @property
    def group(self) -> str:
        return self.line.group or self.line.name

    @property
    def hostnames(self) -> list[str]:
        names = self.line.paired("NodeHostname")
        return [names.get(node, node) for node in self.nodes]

    def to_json(self) -> dict[str, object]:
        return {
            "nodes": hostlist.fold(self.nodes),
            "hostnames": hostlist.fold(self.hostnames),
            "expected": self.expected.to_json(),
        }


def expectations(config: SlurmConfig) -> Iterator[IdenticalNodes]:
    if all(line.declared for line in config.nodes):
        found = [(line, line.hosts, line.declared) for line in config.nodes if line.declared]
    else:
        found = [
            (line, hosts, hardware.of_files(line, records))
            for line, hosts, records in gres.by_node(config)
        ]
    for line, hosts, expected in found:
        has_instances = expected.mig_pool or any(card.mig for card in expected.cards)
        if config.release == "22.05" and expected.autodetect and has_instances:
            expected = expected._replace(rounds_mig_memory=True)
        yield IdenticalNodes(line, hosts, _as_slurm_sees_sockets(config, line, expected))


def _as_slurm_sees_sockets(config: SlurmConfig, line: NodeLine, expected: NodeSpec) -> NodeSpec:
    """Where a cache or NUMA node stands for a socket, the kernel's sockets say nothing."""
    if _OTHER_SOCKETS & (config.settings.words("SlurmdParameters") | line.words("Parameters")):
        cards = tuple(card._replace(socket=None) for card in expected.cards)
        return expected._replace(cards=cards, sockets=None, cores_per_socket=None)
    return expected._replace(whole_sockets=config.release >= "24.11")
