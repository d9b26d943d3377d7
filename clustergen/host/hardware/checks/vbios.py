"""A GPU with other firmware than most cards of its kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import Gpu


def usual(gpus: Iterable[Gpu]) -> dict[str, str]:
    """The most common version of each product."""
    counts = Counter((gpu.name, gpu.vbios) for gpu in gpus)
    return {name: vbios for (name, vbios), _ in reversed(counts.most_common()) if name and vbios}


def check(node: Subject) -> Iterator[Finding]:
    """Where only one node is looked at, its cards are compared with each other."""
    versions = {**usual(node.gpus), **node.usual_vbios}
    for gpu in node.answering:
        if gpu.vbios and gpu.name and gpu.vbios != versions[gpu.name]:
            message = f"{gpu} has VBIOS {gpu.vbios}, and most have {versions[gpu.name]}"
            yield found("vbios-skew", message, gpu.device)
