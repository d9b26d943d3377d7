"""Gives a lab host its declared file systems, each mounted, unmounted, unusable or full."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

_FULL = "simulated-full"


def _sources(path: Path) -> list[str]:
    rows = map(str.split, Path("/proc/self/mounts").read_text().splitlines())
    return [row[0] for row in rows if row[1] == str(path)]


def arrange(mounts: Mapping[str, str]) -> None:
    """A folder that is mounted on itself is a mount point, and keeps what is in it."""
    for name, state in mounts.items():
        path = Path(name)
        for source in reversed(_sources(path)):
            if source == _FULL or state in ("unmounted", "unusable"):
                subprocess.run(["umount", path], check=True)
        if path.is_symlink() and path.readlink() == path:
            path.unlink()
        path.mkdir(parents=True, exist_ok=True)
        if state == "unusable":  # a link to itself, on which every call fails
            path.rmdir()
            path.symlink_to(path)
        elif state == "full":
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", _FULL, path], check=True)
        elif state == "mounted" and not _sources(path):
            subprocess.run(["mount", "--bind", path, path], check=True)
