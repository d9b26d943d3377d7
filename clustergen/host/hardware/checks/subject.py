"""What each check of a node's condition is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen.host.spec.hardware_facts import Gpu, HardwareFacts, Port
from clustergen.host.spec.node_spec import NodeSpec, Ports


class Subject(NamedTuple):
    expected: NodeSpec
    seen: HardwareFacts
    gpus: Sequence[Gpu]  # without those that are left out as dead
    usual_vbios: Mapping[str, str]  # by product, in the node's group

    @property
    def answering(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.answers]

    def ports_for(self, declared: Ports) -> list[Port]:
        """Those that could be the declared ones."""
        ports = [port for port in self.seen.ports if port.link_layer == declared.link_layer]
        return [p for p in ports if not declared.adapters or p.adapter in declared.adapters]
