"""What a node needs to get the wanted NVIDIA driver. One that the model accepts stays."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping

from clustergen.findings import Finding, Json, Refused
from clustergen.host.core import state
from clustergen.host.core.programs import run
from clustergen.host.core.text_files import read_file
from clustergen.host.hardware import sysfs
from clustergen.host.hardware.driver import driver_packages
from clustergen.host.hardware.driver.facts import INSTALLED_BY_US, present
from clustergen.host.spec.driver import DriverSpec, is_version, upstream
from clustergen.host.system import job_guard, packages, receipts, sources

_ROLE, _PERSISTENCE = "nvidia_driver", "nvidia-persistenced"
_FAMILY = ("*nvidia*", "libcuda*", "cuda-drivers*", "libnvcuvid*", "libnvoptix*", "libnvsdm*")


def _loaded_version() -> str:
    return (sysfs.loaded_module() or ("",))[0]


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
    version, due = _loaded_version(), _is_due(wanted)
    yield from driver_packages.obstacles() if due else ()
    try:
        version = driver_packages.for_driver(manager, wanted).version if due else version
        _extras(manager, wanted, version)
    except Refused as refusal:
        yield from refusal.findings


def _family(version: str | None) -> list[str]:
    return [n for n, v in packages.manager().installed(_FAMILY).items() if is_version(version, v)]


def _refuse_to_replace(version: str, names: Mapping[str, str | None]) -> None:
    """A toolkit may depend on a newer driver, whose libraries would go in under running jobs."""
    trial = packages.manager().try_install(names).out
    changing = set(re.findall(r"(?m)^(?:Inst|Remv) (\S+) \[", trial)).intersection(_family(version))
    if changing:
        message = f"{', '.join(names)} would replace the driver's {', '.join(sorted(changing))}"
        fix = "set driver.version to one that they fit, so that the node is drained for the change"
        raise Refused.of("driver-conflict", message, fix)


def _going() -> list[str]:
    """The packages of the driver that a new one replaces. A site may hold others of NVIDIA's."""
    versions = {(state.read_json(INSTALLED_BY_US) or {}).get("version"), _loaded_version()}
    versions.update(map(upstream, (receipts.read(_ROLE) or {}).get("packages", {}).values()))
    return sorted({name for version in versions if version for name in _family(version)})


def survey(wanted: DriverSpec, may_install: bool) -> Json:
    """What the module nvidia_driver_info answers with, which documents each key."""
    is_due, is_ours = _is_due(wanted), INSTALLED_BY_US.exists()
    if is_due and not may_install:
        raise job_guard.unplanned("the NVIDIA driver has to be installed again")
    return {
        "must_install": is_due,
        "is_unfinished": is_ours and not receipts.read(_ROLE),
        "is_managed": is_due or is_ours or bool(wanted.version),
    }


def choose(wanted: DriverSpec, dry_run: bool) -> Json:
    """In a dry run, the role has not added the components that have the driver."""
    is_due, version, is_signed, others = _is_due(wanted), _loaded_version(), False, list[str]()
    if is_due and (obstacles := list(driver_packages.obstacles())):
        raise Refused(*obstacles)
    with contextlib.ExitStack() as trial:
        manager, names = packages.manager(), driver_packages.Packages()
        if dry_run and is_due:
            with_components = manager.with_trial_sources(sources.component_files())
            manager = trial.enter_context(with_components)  # type: ignore[assignment]
            manager.refresh()
        if is_due:
            version, names, others, is_signed = driver_packages.for_driver(manager, wanted)
        names.update(_extras(manager, wanted, version))
    if names and not is_due:
        _refuse_to_replace(version, names)
    held, going = manager.holds(), _going() if is_due else []
    return {
        "version": version,
        "packages": manager.spelled(names),
        "is_signed": is_signed,
        "other_fabric_managers": driver_packages.other_fabric_managers(manager, names),
        "other_modules": others,
        "holds_to_release": [name for name in held if name in going],
        "other_holds": [name for name in held if name not in going],
    }


def installed(wanted: DriverSpec, version: str) -> Json:
    units = (_PERSISTENCE, "nvidia-fabricmanager") if _has_nvswitch(wanted) else (_PERSISTENCE,)
    unit = run("systemctl", "show", "--value", "--property=FragmentPath", _PERSISTENCE).out.strip()
    start = re.search(r"(?m)^ExecStart=.*--no-persistence-mode.*", read_file(unit or "/dev/null"))
    return {
        "packages": _family(version),
        "holds": packages.manager().holds(),
        "units": [unit for unit in units if run("systemctl", "cat", unit).ok],
        "start_without_persistence": start[0] if start else "",
        "has_nvlink_5": bool(sysfs.nvlink_bridges()),
    }
