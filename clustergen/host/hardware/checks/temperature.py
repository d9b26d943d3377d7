"""A GPU at or over the temperature that it gives as its own limit."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    for gpu in node.answering:
        if gpu.temperature and gpu.temperature[0] >= gpu.temperature[1]:
            now, limit = gpu.temperature
            yield found("gpu-hot", f"{gpu} is at {now} C, and its limit is {limit} C", gpu.device)
