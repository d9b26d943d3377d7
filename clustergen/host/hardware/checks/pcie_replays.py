"""A PCIe link that resends more packets than its bit error rate allows. The limits are DCGM's."""

import math
from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found

_PER_LANE_AND_MINUTE = 0.48  # at PCIe 3; it doubles with each generation


def check(node: Subject) -> Iterator[Finding]:
    for gpu in node.answering:
        lanes, generation = gpu.pcie_width[1] if gpu.pcie_width else 16, gpu.pcie_generation or 5
        limit = math.ceil(lanes * _PER_LANE_AND_MINUTE * 2.0 ** (generation - 3))
        rate = node.seen.history.peak_per_minute(gpu.pci or "", "pcie_replays")
        if rate > limit:
            message = f"{gpu} had {rate:.0f} PCIe replays a minute, where {limit} are allowed"
            yield found("pcie-replays", message, gpu.device)
