"""Checks the modules that the driver's packages have brought, and has the node run on them."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from pathlib import Path

from clustergen.findings import Json, Refused
from clustergen.host.core import state
from clustergen.host.core.programs import output, run
from clustergen.host.core.text_files import text_of
from clustergen.host.hardware import sysfs
from clustergen.host.hardware.driver import kernels
from clustergen.host.hardware.driver.facts import INSTALLED_BY_US, present
from clustergen.host.hardware.nvidia import nvml
from clustergen.host.spec.driver import DriverSpec
from clustergen.host.system import job_guard, receipts

_USERS = ("clustergen-sampler", "nvidia-persistenced", "nvidia-fabricmanager")
# A site loads these itself, for GPUDirect RDMA, GPUDirect Storage and GDRCopy.
_ADD_ONS = ("nvidia_peermem", "nv_peer_mem", "nvidia_fs", "gdrdrv")
_MODULES = ("nvidia_uvm", "nvidia_drm", "nvidia_modeset", "nvidia")


def _noted() -> Json:
    return state.read_json(INSTALLED_BY_US) or {}


def _loaded_add_ons() -> list[str]:
    return [name for name in _ADD_ONS if Path("/sys/module", name).is_dir()]


def begin(version: str) -> None:
    """Without its receipt, an interrupted change stays due. The add-ons are loaded again later."""
    receipts.path_of("nvidia_driver").unlink(missing_ok=True)
    add_ons = list(dict.fromkeys((*_noted().get("add_ons", ()), *_loaded_add_ons())))
    state.write_json(INSTALLED_BY_US, {"version": version, "add_ons": add_ons, "at": time.time()})


def require_built(is_signed: bool, complaint: str) -> None:
    """`complaint` is what the package manager has said, if it has failed."""
    version, began, kernel = _noted()["version"], _noted()["at"], kernels.running()
    logs = Path("/var/lib/dkms").glob(f"nvidia*/{version}/build/make.log")
    text = "".join(text_of(str(log)) or "" for log in logs if log.stat().st_mtime >= began)
    errors = re.findall(r"[\w.-]+:[0-9:]+ .*error: .*", text)
    if complaint and not errors:
        said = "".join(f"\n    {line[:200]}" for line in complaint.strip().splitlines()[-8:])
        message = f"the driver {version} could not be installed:{said}"
        raise Refused.of("package-source", message, "fix that, and apply again")
    if is_signed and run("modinfo", "-k", kernel, "-F", "version", "nvidia").out.strip() != version:
        message = f"the signed modules are installed, and the kernel {kernel} has none of {version}"
        fix = "see `modinfo nvidia`; remove a module that was built by hand"
        raise Refused.of("driver-not-built", message, fix)
    built = rf"(?m)^nvidia.*[/ ]{re.escape(version)}[,:].*installed"
    if complaint or not (is_signed or re.search(built, run("dkms", "status", "-k", kernel).out)):
        said = "".join(f"\n    {line[:200]}" for line in errors[:3])
        message = f"DKMS did not build {version} on kernel {kernel}{said}"
        fix = "see make.log under /var/lib/dkms; choose a version or modules that know this kernel"
        raise Refused.of("driver-not-built", message, fix)


def _fault(wanted: DriverSpec) -> str | None:
    facts = present()
    return facts.nvml_error or (
        " ".join(facts.loaded or ()) if wanted.needs_install(facts) else None
    )


def reload(wanted: DriverSpec, spared: Sequence[str] | None, may_reboot: bool) -> bool:
    """Returns whether to reboot. A build takes minutes, so each step looks for jobs anew."""
    job_guard.refuse_under_jobs("reloading the driver's modules", spared)
    for unit in _USERS:
        run("systemctl", "stop", unit)
    for module in (*_loaded_add_ons(), *_MODULES):
        run("rmmod", module)
    if (fault := _fault(wanted)) is None:
        return False
    if not may_reboot:
        fix = "apply with --reboot; or reboot the node, and apply again"
        message = f"the NVIDIA driver is installed, and does not run yet ({fault})"
        raise Refused.of("reboot-needed", message, fix)
    job_guard.refuse_under_jobs("rebooting for the driver", spared)
    return True


def finish(wanted: DriverSpec) -> None:
    """Modules of the wrong kind or branch can load, and drive no card."""
    if (fault := _fault(wanted)) is not None:
        message = f"the NVIDIA driver is installed, and does not run yet ({fault})"
        raise Refused.of("reboot-needed", message, "see `dmesg`")
    if nvml.read(60).total == 0:
        message = f"the NVIDIA driver {' '.join(sysfs.loaded_module() or ())} sees no GPU"
        fix = "see `dmesg | grep NVRM`, and set the driver.version and modules that it asks for"
        raise Refused.of("driver-sees-no-gpu", message, fix)
    noted = _noted()
    if add_ons := noted.pop("add_ons", None):
        state.write_json(INSTALLED_BY_US, noted)  # first, as one may be gone for good
        for module in add_ons:
            output("modprobe", module)
