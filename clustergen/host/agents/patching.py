"""What `reboot` does on a drained node first: the admin's command, and a look at the kernel."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Refused
from clustergen.host.core.programs import run
from clustergen.host.core.text_files import text_of
from clustergen.host.hardware.driver import kernels
from clustergen.host.system import job_guard

_BOOT, _MODULES = Path("/boot"), Path("/lib/modules")
_ASKED_BY_A_PACKAGE = Path("/run/reboot-required")
_LOADED_DRIVER = "/sys/module/nvidia/version"
COMMAND_SECONDS = 2 * 3600


class NextBoot(NamedTuple):
    need: str  # why the node needs a reboot; empty if it does not
    kernel_without_driver: str = ""  # the one that it would boot, if that lacks NVIDIA's module


def _next_kernel(running: str) -> str:
    """Debian's and Ubuntu's GRUB boots the newest. A node that boots from the network has none."""
    chosen = run("grubby", "--default-kernel").out.strip().partition("vmlinuz-")[2]
    installed = (path.name.removeprefix("vmlinuz-") for path in _BOOT.glob("vmlinuz-*"))
    return chosen or max(installed, key=hostlist.natural, default=running)


def next_boot() -> NextBoot:
    running = kernels.running()
    kernel = _next_kernel(running)
    # CUDA needs this module. Debian's packages put a word such as "current" into its name.
    module = re.search(
        r"(?m)/(nvidia[\w-]*uvm)\.ko\S*:", text_of(f"{_MODULES}/{kernel}/modules.dep") or ""
    )
    if kernel != running:
        return NextBoot(f"it runs kernel {running}, and has {kernel}", "" if module else kernel)
    driver = run("modinfo", "-F", "version", module[1]).out.strip() if module else ""
    loaded = (text_of(_LOADED_DRIVER) or "").strip()
    if driver and loaded and driver != loaded:
        return NextBoot(f"it runs the NVIDIA driver {loaded}, and has {driver}")
    is_asked = _ASKED_BY_A_PACKAGE.exists() or run("needs-restarting", "-r").status == 1
    return NextBoot("an updated package asks for it" if is_asked else "")


def prepare(command: str | None) -> NextBoot:
    if command is not None:
        job_guard.refuse_under_jobs("the command", spared=())
        shell = ("env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", command)
        done = run(*shell, timeout=COMMAND_SECONDS)
        if not done.ok:
            message = f"the command ended with status {done.status}: {done.complaint}"
            raise Refused.of("command-failed", message.removesuffix(": "), "fix the command")
    return next_boot()
