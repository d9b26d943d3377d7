"""Slurm confines only the devices in gres.conf, so any other GPU is closed by its file's mode."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from clustergen.host.spec.hardware_facts import Host
from clustergen.host.spec.node_spec import NVIDIA, NodeSpec, gpu_file

_MARK = "/run/clustergen-closed-gpu{}"


def close(expected: NodeSpec, host: Host) -> Iterator[str]:
    """Yields the lines to log.

    A card that was closed here is opened again once it is declared or waived.
    """
    minors = {pci: minor for pci, (minor, _) in host.driver_gpus.items()}
    live = [m for pci, m in minors.items() if m is not None and pci not in expected.dead_gpus]
    undeclared = expected.undeclared(live)
    for minor in live:
        path, mark = Path(gpu_file(NVIDIA, minor)), Path(_MARK.format(minor))
        with contextlib.suppress(FileNotFoundError):
            if minor in undeclared and path.stat().st_mode & 0o777:
                mark.touch()
                path.chmod(0)
                yield f"{path} is not declared, and is now closed to users"
            elif minor not in undeclared and mark.exists():
                path.chmod(0o666)
                mark.unlink()
