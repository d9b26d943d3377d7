"""Access Control Services on a bridge through which GPUDirect traffic must pass."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    if node.seen.gpudirect and node.seen.gpudirect.data_direct:
        message = (
            "ACS was not checked, as a ConnectX-8's direct path to the GPUs needs some of it on"
        )
        yield found("not-judged", message, fix="run `rdma_topo check` there, and waive not-judged")
    names = {port.pci: port.adapter for port in node.seen.ports}
    names.update({gpu.pci: str(gpu) for gpu in node.gpus})
    for bridge, below in node.seen.gpudirect.redirecting.items() if node.seen.gpudirect else ():
        if devices := [names[pci] for pci in below if pci in names]:
            message = f"ACS is on at the PCI bridge {bridge}, above {' and '.join(devices)}"
            yield found("acs-on", message, bridge)
