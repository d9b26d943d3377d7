"""The driver's daemons and modules: stops them for a change, and keeps them running after it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from clustergen.host.core.programs import output, run
from clustergen.host.core.text_files import read_file
from clustergen.host.slurm import daemons
from clustergen.host.system import files

PERSISTENCE, FABRIC_MANAGER = "nvidia-persistenced", "nvidia-fabricmanager"
_PERSISTENCE_DROP_IN = f"/etc/systemd/system/{PERSISTENCE}.service.d/clustergen.conf"
_FOR_NVLSM = "/etc/modules-load.d/clustergen-nvlsm.conf"
# A site loads these itself, for GPUDirect RDMA, GPUDirect Storage and GDRCopy.
_ADD_ONS = ("nvidia_peermem", "nv_peer_mem", "nvidia_fs", "gdrdrv")
_MODULES = ("nvidia_uvm", "nvidia_drm", "nvidia_modeset", "nvidia")


def loaded_add_ons() -> list[str]:
    return [name for name in _ADD_ONS if Path("/sys/module", name).is_dir()]


def unload() -> None:
    for unit in ("clustergen-sampler", PERSISTENCE, FABRIC_MANAGER):
        run("systemctl", "stop", unit)
    for module in (*loaded_add_ons(), *_MODULES):
        run("rmmod", module)


def load(modules: Sequence[str]) -> None:
    for module in modules:
        output("modprobe", module)


def persistence_drop_in(unit: str) -> str | None:
    """Ubuntu's unit turns persistence mode off, and runs only while udev wants it."""
    start = re.search(r"(?m)^ExecStart=.*--no-persistence-mode.*", unit)
    return start and (
        "# Written by clustergen. Without persistence mode, NVML can take 30 s to start.\n"
        "[Unit]\nStopWhenUnneeded=false\n\n[Service]\nExecStart=\n"
        f"{start[0].replace('--no-persistence-mode', '--persistence-mode')}\n\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )


def keep_running(fabric_manager: bool, nvlsm: bool) -> tuple[bool, list[str], list[str]]:
    """Returns whether anything changed, and the units and files that are now ours to watch."""
    wanted = (PERSISTENCE, FABRIC_MANAGER) if fabric_manager else (PERSISTENCE,)
    units = [unit for unit in wanted if run("systemctl", "cat", unit).ok]
    packaged = run("systemctl", "show", "--value", "--property=FragmentPath", PERSISTENCE).out
    texts = {
        _PERSISTENCE_DROP_IN: persistence_drop_in(read_file(packaged.strip() or "/dev/null")),
        _FOR_NVLSM: "ib_umad\n" if nvlsm else None,
    }
    written = files.write_all(texts, dry_run=False)
    if _PERSISTENCE_DROP_IN in written:
        output("systemctl", "daemon-reload")
        output("systemctl", "try-restart", PERSISTENCE, timeout=600)
    load(["ib_umad"] if nvlsm else [])
    stopped = [unit for unit in units if not daemons.is_active(unit)]
    for unit in units:
        output("systemctl", "enable", "--now", unit, timeout=600)
    return bool(written or stopped), units, [path for path in texts if texts[path]]
