"""The declared mounts, and the free space that jobs need."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found


def check(node: Subject) -> Iterator[Finding]:
    least = dict(node.expected.free_disk)
    for path, mount in sorted(node.seen.mounts.items()):
        if (mount.is_ours or path in node.expected.mounts) and not mount.mounted:
            yield found("mount-missing", f"nothing is mounted at {path}", path)
        elif mount.problem:
            yield found("mount-unusable", f"{path} cannot be used: {mount.problem}", path)
        elif path in least and mount.free is None:
            message = f"the free space of {path} is unknown, as root may not enter it"
            yield found("not-judged", message, path, "name a folder that root may enter")
        elif path in least and (mount.free or 0) < least[path]:
            message = f"{path} has {mount.free} MiB free, and at least {least[path]} are declared"
            yield found("disk-full", message, path)
        elif path in least and not mount.has_inodes:
            yield found("disk-full", f"{path} has no free inode", path)
