"""What could not be read, so that it does not pass in silence."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import KERNEL_LOG, PORTS_SOURCE


def check(node: Subject) -> Iterator[Finding]:
    expected = node.expected
    for source, cause in node.seen.unreadable.items():
        if source == KERNEL_LOG:
            yield found("kernel-log-unreadable", f"no Xid can be seen: {cause}", source)
        elif source != PORTS_SOURCE or expected.ports:
            yield found("source-unreadable", f"the state of {source} is unknown: {cause}")
    for gpu in node.answering:
        if gpu.unread and not gpu.errors:
            failures = (f"{name.replace('_', ' ')} ({why})" for name, why in gpu.unread.items())
            message = f"NVML did not give the {', '.join(failures)} of {gpu}"
            yield found("not-judged", message, gpu.device, "see what `nvidia-smi -q` says")
    if not node.seen.host and (expected.ports or expected.mounts or expected.free_disk):
        yield found("not-judged", "a capture shows no port and no file system")
