"""GPUs whose driver is torn down whenever no process has them open."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    off = [gpu for gpu in node.answering if gpu.persistence is False]
    if len(off) == len(node.answering) > 1:
        yield found("persistence-off", "persistence mode is off on every GPU")
    else:
        for gpu in off:
            yield found("persistence-off", f"persistence mode is off on {gpu}", gpu.device)
