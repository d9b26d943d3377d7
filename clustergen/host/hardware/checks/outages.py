"""A GPU that keeps failing and coming back, in ways that need not leave an Xid."""

from collections.abc import Iterator, Sequence

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.hardware.history import recurring_outages
from clustergen.host.spec.finding_codes import found

# These are the card's own. A fault of the fabric or of a server would count against every node.
_OF_THE_CARD = (
    "gpu-missing", "gpu-lost", "gpu-off-bus", "gpu-needs-reset", "ecc-errors", "remap-pending",
    "nvml-failed",
)  # fmt: skip


def faulty_devices(findings: Sequence[Finding]) -> dict[str, str]:
    return {f.device: f.code for f in reversed(findings) if f.device and f.code in _OF_THE_CARD}


def check(node: Subject) -> Iterator[Finding]:
    """A card that is left out as dead is not among the node's GPUs, and so is not reported."""
    gpus = {gpu.uuid: gpu for gpu in node.answering}
    for outage in recurring_outages(node.seen.history.outages):
        gpu = gpus.get(outage.uuid) or next(
            (g for g in gpus.values() if g.device == outage.device), None
        )
        if gpu and outage.uuid in (None, gpu.uuid):
            message = f"{gpu} has failed three times in three days, last with {outage.code}"
            yield found("gpu-recurring", message, gpu.device)
