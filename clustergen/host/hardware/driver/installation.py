"""Brings a node to the wanted NVIDIA driver. One that the model accepts stays, however it came."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clustergen.findings import Finding, Json, Refused, error
from clustergen.host.core import state
from clustergen.host.core.programs import exists, output, run
from clustergen.host.core.text_files import text_of
from clustergen.host.hardware import sysfs
from clustergen.host.hardware.driver import driver_packages, kernels, services
from clustergen.host.hardware.driver.facts import INSTALLED_BY_US, present
from clustergen.host.hardware.nvidia import nvml
from clustergen.host.spec.driver import DriverSpec, is_version, upstream
from clustergen.host.system import distribution, files, job_guard, packages, receipts, sources

_ROLE = "nvidia_driver"
_NOUVEAU = {
    "/etc/modprobe.d/clustergen-nouveau.conf": "blacklist nouveau\noptions nouveau modeset=0\n"
}
_FAMILY = ("*nvidia*", "libcuda*", "cuda-drivers*", "libnvcuvid*", "libnvoptix*", "libnvsdm*")


def _is_due(wanted: DriverSpec) -> bool:
    return wanted.needs_install(present())


def _has_nvswitch(wanted: DriverSpec) -> bool:
    """CUDA does not start on such a node without Fabric Manager, whatever the model says."""
    return wanted.fabric_manager or bool(sysfs.read_host().nvswitches)


def _extras(manager: packages.Manager, wanted: DriverSpec, version: str) -> dict[str, str | None]:
    names = driver_packages.for_cuda(manager, wanted.cuda) if wanted.cuda else {}
    there = manager.installed(["nvidia-fabric*"]).values()
    of_the_site = not there and sysfs.read_host(True).fabric_manager
    if _has_nvswitch(wanted) and not of_the_site:
        if not any(is_version(version, v) for v in there):
            names.update(driver_packages.for_fabric_manager(manager, version))
        names.update(driver_packages.for_nvlsm(manager) if sysfs.nvlink_bridges() else {})
    return names


def needs_packages(wanted: DriverSpec) -> bool:
    return _is_due(wanted) or bool(wanted.cuda or (wanted.version and _has_nvswitch(wanted)))


def problems(manager: packages.Manager, wanted: DriverSpec) -> Iterator[Finding]:
    """For preflight."""
    version, due = (sysfs.loaded_module() or ("",))[0], _is_due(wanted)
    yield from driver_packages.obstacles() if due else ()
    try:
        version = driver_packages.for_driver(manager, wanted).version if due else version
        _extras(manager, wanted, version)
    except Refused as refusal:
        yield from refusal.findings


def _family(version: str | None) -> list[str]:
    return [n for n, v in packages.manager().installed(_FAMILY).items() if is_version(version, v)]


def _is_built(version: str) -> bool:
    built = run("dkms", "status", "-k", kernels.running()).out
    return bool(re.search(rf"(?m)^nvidia.*[/ ]{re.escape(version)}[,:].*installed", built))


def _require_signed_modules(version: str) -> None:
    kernel = kernels.running()
    if run("modinfo", "-k", kernel, "-F", "version", "nvidia").out.strip() != version:
        message = f"the signed modules are installed, and the kernel {kernel} has none of {version}"
        fix = "see `modinfo nvidia`; remove a module that was built by hand"
        raise Refused(error("driver-not-built", message, fix))


def _compiler_errors(version: str, since: float) -> list[str]:
    logs = Path("/var/lib/dkms").glob(f"nvidia*/{version}/build/make.log")
    texts = (text_of(str(log)) or "" for log in logs if log.stat().st_mtime >= since)
    return [line for text in texts for line in re.findall(r"[\w.-]+:[0-9:]+ .*error: .*", text)]


def _not_built(version: str, since: float) -> Refused:
    said = "".join(f"\n    {line[:200]}" for line in _compiler_errors(version, since)[:3])
    message = f"DKMS did not build {version} on kernel {kernels.running()}{said}"
    fix = "see make.log under /var/lib/dkms; choose a version or modules that know this kernel"
    return Refused(error("driver-not-built", message, fix))


def _release_holds() -> None:
    """Only those on the driver that goes. A site may hold others, as on the container toolkit."""
    going = {
        (state.read_json(INSTALLED_BY_US) or {}).get("version"),
        (sysfs.loaded_module() or [""])[0],
    }
    going.update(map(upstream, (receipts.read(_ROLE) or {}).get("packages", {}).values()))
    names = {name for version in going if version for name in _family(version)}
    packages.manager().hold(sorted(names), held=False)


def _add_ons() -> list[str]:
    """The modules to load again after the change, also one that was interrupted."""
    noted = (state.read_json(INSTALLED_BY_US) or {}).get("add_ons", ())
    return list(dict.fromkeys((*noted, *services.loaded_add_ons())))


def _install(wanted: DriverSpec) -> None:
    if obstacles := list(driver_packages.obstacles()):
        raise Refused(*obstacles)
    manager = packages.manager()
    if not sources.write(sources.component_files()):
        manager.refresh()
    version, names, conflicting, is_signed = driver_packages.for_driver(manager, wanted)
    names.update(_extras(manager, wanted, version))
    conflicting += driver_packages.other_fabric_managers(manager, names)
    _release_holds()
    receipts.path_of(_ROLE).unlink(missing_ok=True)  # so that an interrupted change stays due
    state.write_json(INSTALLED_BY_US, {"version": version, "add_ons": _add_ons()})
    files.write_all({**manager.preference(_FAMILY, version), **_NOUVEAU}, dry_run=False)
    began = time.time()
    try:
        packages.install(names, conflicting)
    except Refused:
        if not _compiler_errors(version, began):
            raise
        raise _not_built(version, began) from None
    _hold(version)
    if is_signed:
        _require_signed_modules(version)
    elif not _is_built(version):
        raise _not_built(version, began)
    initramfs = distribution.current().values["names"]["initramfs"].split()
    if exists(initramfs[0]):
        output(*initramfs, timeout=1800)


def _hold(version: str) -> bool:
    """An unattended upgrade would replace the libraries under the loaded module."""
    tools = distribution.current().values["names"]["hold_packages"].split()
    if missing := set(tools).difference(packages.manager().installed(tools)):
        packages.install(dict.fromkeys(missing))
    return packages.manager().hold(_family(version))


def _require_a_gpu() -> None:
    """Modules of the wrong kind or branch can load, and drive no card."""
    if nvml.read(60).total == 0:
        message = f"the NVIDIA driver {' '.join(sysfs.loaded_module() or ())} sees no GPU"
        fix = "see `dmesg | grep NVRM`, and set the driver.version and modules that it asks for"
        raise Refused(error("driver-sees-no-gpu", message, fix))


def _finish_installation() -> None:
    _require_a_gpu()
    noted = state.read_json(INSTALLED_BY_US) or {}
    if add_ons := noted.pop("add_ons", None):
        state.write_json(INSTALLED_BY_US, noted)  # first, as one may be gone for good
        services.load(add_ons)


def _refuse_to_replace(version: str, names: Mapping[str, str | None]) -> None:
    """A toolkit may depend on a newer driver, whose libraries would go in under running jobs."""
    trial = packages.manager().install(names, pretend=True).out
    changing = set(re.findall(r"(?m)^(?:Inst|Remv) (\S+) \[", trial)).intersection(_family(version))
    if changing:
        message = f"{', '.join(names)} would replace the driver's {', '.join(sorted(changing))}"
        fix = "set driver.version to one that they fit, so that the node is drained for the change"
        raise Refused(error("driver-conflict", message, fix))


def _complete(wanted: DriverSpec, digest: str) -> bool:
    """Returns whether anything changed."""
    manager, version = packages.manager(), (sysfs.loaded_module() or ("",))[0]
    ours, changed = bool(wanted.version) or INSTALLED_BY_US.exists(), False
    units: list[str] = []
    written: list[str] = []
    if INSTALLED_BY_US.exists() and not receipts.read(_ROLE):
        _finish_installation()
    if ours:
        if wanted.cuda:
            changed |= sources.write(sources.component_files())
        if names := _extras(manager, wanted, version):
            _refuse_to_replace(version, names)
            packages.install(names)
        changed |= _hold(version) or bool(names)
        switched = _has_nvswitch(wanted)
        started, units, written = services.keep_running(switched, bool(sysfs.nvlink_bridges()))
        changed |= started
    held = _family(version) if ours else []
    return receipts.record(_ROLE, digest, [*_NOUVEAU, *written], held, units)["changed"] or changed


def _change(wanted: DriverSpec, due: bool) -> list[str]:
    return [f"install the NVIDIA driver, {wanted}"] if due else []


def converge(
    driver: DriverSpec,
    digest: str,
    may_install: bool,
    spared: Sequence[str] | None,
    may_reboot: bool,
    rebooted: bool,
    dry_run: bool,
) -> Json:
    """Answers with whether to reboot. A build takes minutes, so each step looks for jobs anew."""
    due = _is_due(driver)
    if due and not may_install:
        raise job_guard.unplanned("the NVIDIA driver has to be installed again")
    if dry_run:
        return {"changed": due, "reboot": False, "changes": _change(driver, due)}
    if due and not rebooted:
        job_guard.refuse_under_jobs("installing the driver", spared)
        _install(driver)
        job_guard.refuse_under_jobs("reloading the driver's modules", spared)
        services.unload()
    if due and ((now := present()).nvml_error or driver.needs_install(now)):
        if may_reboot and not rebooted:
            job_guard.refuse_under_jobs("rebooting for the driver", spared)
            return {"changed": True, "reboot": True}
        state = now.nvml_error or " ".join(now.loaded or ())
        message = f"the NVIDIA driver is installed, and does not run yet ({state})"
        fix = "apply with --reboot; or reboot the node, and apply again"
        raise Refused(error("reboot-needed", message, "see `dmesg`" if rebooted else fix))
    changed = _complete(driver, digest)
    if due:  # its unit makes the device files and MIG instances again
        run("systemctl", "try-restart", "slurmd", timeout=600)
    return {"changed": due or changed, "reboot": False, "changes": _change(driver, due)}
