"""pyxis and enroot on a host."""

from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import Finding, error
from clustergen.host.core.programs import exists
from clustergen.host.core.text_files import names_in


def is_installed(plugin: str, secrets: object = None) -> Iterator[Finding]:
    if not Path(plugin).is_file():
        fix = "install pyxis, built for this Slurm, or correct containers.pyxis"
        yield error("containers", f"{plugin} does not exist", fix)
    if not exists("enroot"):
        yield error("containers", "pyxis needs enroot", "install it, or remove containers.pyxis")
    # enroot's hook for NVIDIA's GPUs fails without it, and with that every image that asks for one.
    if names_in("/proc/driver/nvidia/gpus") and not exists("nvidia-container-cli"):
        message = "enroot needs nvidia-container-cli to give a container its GPUs"
        yield error("containers", message, "install libnvidia-container-tools on the GPU nodes")
