"""A GPU whose clocks the hardware has cut. The software's caps are part of normal work."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    for gpu in node.answering:
        if gpu.slowdown:
            message = f"{gpu} is throttled by {' and '.join(gpu.slowdown)}"
            yield found("gpu-slowdown", message, gpu.device)
