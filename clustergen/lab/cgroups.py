"""A cgroup for each lab host, below the one that the lab was started in."""

import contextlib
import time
from pathlib import Path

# What slurmd uses under cgroup v1. These hierarchies are shared with every container.
_V1 = {"cpuset", "cpuacct", "memory", "devices", "freezer", "name=systemd"}


def _own() -> dict[str, str]:
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: path for _, controllers, path in rows}


def v1_hierarchies() -> list[str]:
    return [controllers for controllers in _own() if _V1 & set(controllers.split(","))]


def folders(name: str) -> list[Path]:
    """Where a cgroup of this name would be, in each hierarchy that matters."""
    own, found = _own(), {}
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        _, _, _, root, point, *_, kind, _, options = line.split()
        for controllers in ("", *v1_hierarchies()) if kind.startswith("cgroup") else ():
            v1 = kind == "cgroup" and set(controllers.split(",")) <= set(options.split(","))
            if (v1 if controllers else kind == "cgroup2") and point.startswith("/sys/fs/cgroup"):
                found[controllers] = Path(point, Path(own[controllers]).relative_to(root), name)
    return list(found.values())


def make(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name in ("cpuset.cpus", "cpuset.mems") if (folder / "tasks").exists() else ():
        if (folder / name).exists():  # under v1 they start empty, and admit no process
            (folder / name).write_text((folder.parent / name).read_text())


def delegate(folder: Path) -> None:
    """Hands cgroup v2's controllers down. The parent may hold no process of its own."""
    offered = folder / "cgroup.controllers"
    for controller in offered.read_text().split() if offered.exists() else ():
        with contextlib.suppress(OSError):
            (folder / "cgroup.subtree_control").write_text(f"+{controller}")


def thaw(folder: Path) -> None:
    """Under v1, not even SIGKILL ends a frozen process."""
    for state in folder.glob("**/freezer.state"):
        with contextlib.suppress(OSError):
            state.write_text("THAWED")


def remove(folder: Path) -> None:
    deadline = time.monotonic() + 30
    while folder.exists() and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            thaw(folder)
            for child in sorted(folder.glob("**/"), reverse=True):
                child.rmdir()
        time.sleep(0.05 * folder.exists())
