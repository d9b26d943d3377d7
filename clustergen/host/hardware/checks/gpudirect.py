"""Whether an adapter can reach a GPU's memory at all."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    if node.seen.gpudirect and not node.seen.gpudirect.means and not node.seen.nvml.error:
        message = "nvidia-peermem is not loaded, and this driver and kernel cannot use dma-buf"
        yield found("gpudirect-missing", message)
