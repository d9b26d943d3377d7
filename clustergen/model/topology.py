"""The network's shape: the one of topology.conf, or the several of topology.yaml."""

from typing import Annotated

from pydantic import Field

from clustergen.model import values as v

_Side = Annotated[int, v.whole(1, 65533)]


class Switch(v.Section):
    nodes: v.Hosts | None = v.unset("Node groups or hostlists, on a leaf switch.")
    switches: v.Hosts | None = v.unset("The switches below this one.")


class Torus(v.Section):
    x: _Side = Field(description="Nodes along the first axis.")
    y: _Side = Field(description="Nodes along the second axis.")
    z: _Side = Field(description="Nodes along the third axis.")
    nodes: v.Hosts | None = v.unset("Groups or hostlists, in order: x runs fastest.")


class Topology(v.Section):
    switches: dict[v.Name, Switch] = v.optional(dict, "The switches, by name, for topology/tree.")
    blocks: dict[v.Name, v.Hosts | None] = v.optional(
        dict, "The nodes of each, for topology/block (Slurm 23.11)."
    )
    block_sizes: Annotated[list[v.Positive], v.or_scalar(list[int] | int)] = v.optional(
        list, "The planning sizes, each the first times a power of two."
    )
    rings: dict[v.Name, v.Hosts | None] = v.optional(
        dict, "The nodes of each in order, for topology/ring (26.05)."
    )

    @property
    def kinds(self) -> list[str]:
        """In Slurm's words. More than one is a mistake."""
        parts = {"tree": self.switches, "block": self.blocks, "ring": self.rings}
        return [kind for kind, part in parts.items() if part]

    @property
    def hostlists(self) -> list[v.Hostlist]:
        below = (hosts for one in self.switches.values() for hosts in (one.nodes, one.switches))
        return list(filter(None, (*below, *self.blocks.values(), *self.rings.values())))


class NamedTopology(Topology):
    """One of topology.yaml's (Slurm 25.05). One that has nothing in it is flat."""

    toruses: dict[v.Name, Torus] = v.optional(dict, "For topology/torus3d (Slurm 26.05).")
    default: v.Flag = v.optional(
        False, "For partitions that name none. Without it, Slurm takes the first."
    )

    @property
    def kinds(self) -> list[str]:
        return super().kinds + ["torus3d"] * bool(self.toruses)

    @property
    def hostlists(self) -> list[v.Hostlist]:
        return super().hostlists + [torus.nodes for torus in self.toruses.values() if torus.nodes]
