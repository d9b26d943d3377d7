"""NVLinks that count errors. A few CRC errors are corrected at no cost, and are normal."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found

_CRC_ERRORS_PER_MINUTE = 6000


def check(node: Subject) -> Iterator[Finding]:
    history = node.seen.history
    for gpu in node.answering:
        pci = gpu.pci or ""
        counted = [
            f"{amount} {kind} errors"
            for kind in ("recovery", "replay")
            if (amount := history.increase(pci, f"nvlink_{kind}"))
        ]
        if (rate := history.peak_per_minute(pci, "nvlink_crc")) > _CRC_ERRORS_PER_MINUTE:
            counted.append(f"{rate:.0f} CRC errors a minute")
        if counted:
            message = f"the NVLinks of {gpu} had {' and '.join(counted)}"
            yield found("nvlink-errors", message, gpu.device)
