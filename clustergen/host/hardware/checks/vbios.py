"""A GPU with other firmware than most cards of its kind."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import Gpu

# Each GPU of these boards has a build of its own, which the version's last part numbers.
_SEVERAL_GPUS = re.compile(r"\b(K80|M10|M60|A16)\b")


def _version(gpu: Gpu) -> str | None:
    is_one_of_several = gpu.vbios and _SEVERAL_GPUS.search(gpu.name or "")
    return str(gpu.vbios).rpartition(".")[0] if is_one_of_several else gpu.vbios


def usual(gpus: Iterable[Gpu]) -> dict[str, str]:
    """The most common version of each product."""
    counts = Counter((gpu.name, _version(gpu)) for gpu in gpus)
    return {name: vbios for (name, vbios), _ in reversed(counts.most_common()) if name and vbios}


def check(node: Subject) -> Iterator[Finding]:
    """Where only one node is looked at, its cards are compared with each other."""
    versions = {**usual(node.gpus), **node.usual_vbios}
    for gpu in node.answering:
        if gpu.vbios and gpu.name and _version(gpu) != versions[gpu.name]:
            message = f"{gpu} has VBIOS {gpu.vbios}, and most have {versions[gpu.name]}"
            yield found("vbios-skew", message, gpu.device)
