"""A GPU that may draw less or more power than it should."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    declared = node.expected.power_limit
    for gpu in node.answering:
        if not gpu.power_limit:
            if declared:
                yield found("not-judged", "nothing was reported by which to check power_limit")
            continue
        now, default = gpu.power_limit
        if now != declared if declared else now < default:
            due = f"{declared} W is declared" if declared else f"its default is {default} W"
            yield found("gpu-power-limit", f"{gpu} is limited to {now} W, and {due}", gpu.device)
