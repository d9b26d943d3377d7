"""gpu-load: has the simulated NVML report this process on the GPUs that its job may open."""

from __future__ import annotations

import argparse
import errno
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path


def may_open(path: Path | str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY))
    except OSError as problem:
        return problem.errno == errno.ENXIO  # no driver is behind it, and Slurm let the call by
    return True


def _devices() -> Iterator[tuple[str, str]]:
    """Each as its card's minor and its MIG instance, or 0."""
    minors = Path("/proc/driver/nvidia-caps/mig-minors").read_text()
    rows = re.findall(r"gpu(\d+)/gi(\d+)/access (\d+)", minors)
    for path in sorted(Path("/dev").glob("nvidia[0-9]*")):
        minor = path.name.removeprefix("nvidia")
        own = [(gi, f"/dev/nvidia-caps/nvidia-cap{cap}") for gpu, gi, cap in rows if gpu == minor]
        # Slurm confines only the instances that exist.
        made = {str(int(p.suffix[1:]) + 1) for p in _instances(minor)}
        chosen = [gi for gi, cap in own if gi in made and may_open(cap)]
        yield from ((minor, gi) for gi in (chosen or ["0"]) if may_open(path))


def _instances(minor: str) -> list[Path]:
    cards = (path.read_text() for path in Path("/run/simulated/nvml").glob("[0-9]*"))
    pci = next(
        re.findall(r"(?m)^pci (\S+)", text)[0] for text in cards if f"\nminor {minor}\n" in text
    )
    return list(Path("/run/simulated/mig").glob(f"{pci}.[0-9]"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="gpu-load", description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--utilization", type=int, default=100, metavar="PERCENT")
    parser.add_argument("--occupancy", type=int, default=50, metavar="PERCENT")
    parser.add_argument("--memory", type=int, default=1024, metavar="MIB")
    asked = parser.parse_args()
    figures = f"{asked.utilization}-{asked.occupancy}-{asked.memory}"
    marks = [Path(f"/run/simulated/load/{os.getpid()}-{m}-{gi}-{figures}") for m, gi in _devices()]
    for mark in marks:
        mark.touch()
    time.sleep(asked.seconds)
    for mark in marks:
        mark.unlink()


if __name__ == "__main__":
    main()
