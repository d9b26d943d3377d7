"""The declared mounts, and the free space that jobs need."""

from __future__ import annotations

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    least = dict(node.expected.free_disk)
    for path, mount in sorted(node.seen.mounts.items()):
        if path in node.expected.mounts and not mount.mounted:
            yield found("mount-missing", f"nothing is mounted at {path}", path)
        elif mount.problem:
            yield found("mount-unusable", f"{path} cannot be used: {mount.problem}", path)
        elif path in least and mount.free < least[path]:
            message = f"{path} has {mount.free} MiB free, and at least {least[path]} are declared"
            yield found("disk-full", message, path)
        elif path in least and not mount.has_inodes:
            yield found("disk-full", f"{path} has no free inode", path)
