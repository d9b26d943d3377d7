"""A process on a GPU that belongs to no job, and so takes memory that a job counts on."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    for gpu in node.answering:
        if gpu.strays:
            message = f"{gpu} is used by process {', '.join(gpu.strays[:3])}, which is in no job"
            yield found("gpu-stray-process", message, gpu.device)
