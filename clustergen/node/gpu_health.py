"""Faults of a GPU that answers, whatever was declared of it. What a card lacks is no fault."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clustergen.findings import Finding
from clustergen.node.codes import found
from clustergen.node.expected import Expected
from clustergen.node.seen import TIMEOUT, Gpu


def is_sound(gpu: Gpu) -> bool:
    return gpu.answers and not any(f.severity == "error" for f in _own_faults(gpu))


def faults(expected: Expected, gpus: Sequence[Gpu]) -> Iterator[Finding]:
    answering = [gpu for gpu in gpus if gpu.answers]
    for gpu in answering:
        yield from _own_faults(gpu)
        # A dead neighbour takes its links with it, and MIG turns them off.
        if len(answering) == len(expected.cards) and not (expected.dead_gpus or gpu.mig_enabled):
            yield from _nvlinks(gpu, answering, expected.nvswitch)


def _own_faults(gpu: Gpu) -> Iterator[Finding]:
    device = gpu.file or gpu.pci
    for field, error in gpu.errors.items():
        what = field.replace("_", " ")
        if error == TIMEOUT:
            message = f"{gpu} hung when asked for its {what}; its state is unknown"
            yield found("nvml-timeout", message, device)
        else:
            yield found("nvml-failed", f"the {what} of {gpu} is unknown: {error}", device)
    if gpu.ecc_errors:
        yield found("ecc-errors", f"{gpu} has {gpu.ecc_errors} uncorrectable ECC errors", device)
    if gpu.remap_failed:
        yield found("remap-failed", f"{gpu} failed to remap a row of memory", device)
    if gpu.remap_pending:
        yield found("remap-pending", f"{gpu} has faulty memory that awaits a reset", device)
    if gpu.pcie_width and 0 < gpu.pcie_width[0] < gpu.pcie_width[1]:
        now, most = gpu.pcie_width
        yield found("pcie-narrow", f"{gpu} runs at x{now} and can do x{most}", device)
    if gpu.fabric not in (None, "ready"):
        yield found("fabric-not-ready", f"the fabric state of {gpu} is {gpu.fabric}", device)


def _links_up(gpu: Gpu) -> int:
    return sum(1 for far in gpu.nvlinks or () if far)


def _nvlinks(gpu: Gpu, gpus: Sequence[Gpu], nvswitch: bool) -> Iterator[Finding]:
    """A PCIe card with no bridge has every link down, and that is how it was built."""
    up = _links_up(gpu)
    like = max(_links_up(other) for other in gpus if other.name == gpu.name)
    due = len(gpu.nvlinks or ()) if nvswitch else like if up else 0
    if up < due:
        yield found("nvlink-down", f"{gpu} has {up} of {due} NVLinks up", gpu.file)
