"""Which packages give the wanted driver on this host, and what stands in their way."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, Refused, error
from clustergen.host.hardware.driver import kernels
from clustergen.host.spec.driver import DriverSpec, is_version, upstream
from clustergen.host.system import distribution
from clustergen.host.system.packages import Manager

_FROM_NVIDIA = "add NVIDIA's repository, or a mirror of it, under packages.repositories"
_SIGNED = "signed"
Packages = dict[str, "str | None"]  # each with its version, or None for the usual one


class Choice(NamedTuple):
    version: str
    packages: Packages
    conflicting: list[str]  # what is installed of the other kinds of modules
    is_signed: bool


def _setting(key: str) -> str:
    return distribution.current().values["driver"][key]


def _ways(key: str, **words: str) -> list[list[str]]:
    return [line.split() for line in _setting(key).format(**words).splitlines() if line.strip()]


def _offers(
    manager: Manager, ways: Sequence[Sequence[str]], fits: Callable[[str], bool]
) -> Iterator[Packages]:
    """The first package comes at a version that fits, and the others at its where they have it."""
    for first, *others in ways:
        lead = next(filter(fits, manager.offered(first)), None)
        offers = {name: manager.offered(name) for name in others} if lead else {}
        if lead and all(offers.values()):
            same = {
                name: next((v for v in versions if is_version(upstream(lead), v)), None)
                for name, versions in offers.items()
            }
            yield {first: lead, **same}


def _choose(manager: Manager, ways: Sequence[Sequence[str]], version: str | None) -> Packages:
    return next(_offers(manager, ways, functools.partial(is_version, version)), {})


def _lacking(what: str, manager: Manager, ways: Sequence[Sequence[str]], fix: str) -> Refused:
    offers = sorted({upstream(version) for way in ways for version in manager.offered(way[0])})
    others = f"; on offer: {', '.join(offers[-8:])}" if offers else ""
    return Refused.of("package-source", f"no repository has {what}{others}", fix)


def _driver_ways(kind: str, modules: str, branches: Sequence[str]) -> list[list[str]]:
    words = {**kernels.name_parts(kernels.running()), "open": "-open" if modules == "open" else ""}
    ways = (way for branch in branches for way in _ways(kind, branch=branch, **words))
    return [list(way) for way in dict.fromkeys(map(tuple, ways))]


def _version_of(packages: Packages) -> str:
    return upstream(next(iter(packages.values())) or "")


def _defect(manager: Manager, packages: Packages, is_signed: bool) -> Finding | None:
    """Ubuntu ends a branch by making its packages, which keep their version, depend on the next."""
    version, brought = _version_of(packages), manager.would_bring(packages)
    if brought is None and is_signed:
        message = f"the signed modules for the kernel {kernels.running()} are not of {version}"
        return error("secure-boot", message, "update the kernel, and reboot into it")
    # Not Debian's nvidia-kernel-common, which has no branch in its name and a date for a version.
    of_modules = re.compile(r"nvidia.*(dkms|kernel-common-\d)")
    modules = (v for name, v in (brought or {}).items() if of_modules.search(name))
    if other := max((upstream(v) for v in modules if upstream(v)[:3] != version[:3]), default=None):
        message = f"{next(iter(packages))} is a transitional package, and would install {other}"
        fix = f"set driver.version to {other[:3]}, or {_FROM_NVIDIA}"
        return error("package-source", message, fix)
    return None


def _of_kind(manager: Manager, wanted: DriverSpec, kind: str) -> Packages:
    usual = _setting("branches").split()
    branches = [wanted.version[:3]] if wanted.version else list(filter(wanted.may_install, usual))
    ways, defects = _driver_ways(kind, wanted.new_modules, branches or [""]), []
    for packages in _offers(manager, ways, wanted.may_install):
        if not (defect := _defect(manager, packages, kind == _SIGNED)):
            return packages
        defects.append(defect)
    if defects:
        raise Refused(defects[0])
    what = f"the {wanted.new_modules} NVIDIA driver {wanted.version or ''}".strip()
    what += f" of branch {wanted.branches}, which these GPUs need" if wanted.branches else ""
    if kind == _SIGNED:
        what = f"signed modules of {what} for the kernel {kernels.running()}"
    every = _driver_ways(kind, wanted.new_modules, [*branches, *usual, ""])
    raise _lacking(what, manager, every, f"choose a version on offer, or {_FROM_NVIDIA}")


def _signed(manager: Manager, wanted: DriverSpec) -> Packages | None:
    """None where DKMS can build modules that will load."""
    if not kernels.has_secure_boot():
        return None
    enrol = f"install dkms and enrol its key (`mokutil --import {kernels.dkms_key()}`)"
    message = "Secure Boot is on, and would refuse the module: DKMS's key is not enrolled"
    finding = error("secure-boot", message, f"{enrol}, or turn Secure Boot off")
    if _setting(_SIGNED):
        try:
            return _of_kind(manager, wanted, _SIGNED)
        except Refused as refusal:
            message = f"Secure Boot is on, and {refusal.findings[0].message}"
            fix = f"update the kernel and reboot, or choose another driver.version, or {enrol}"
            finding = error("secure-boot", message, fix)
    if kernels.trusts_dkms():
        return None
    raise Refused(finding)


def _following_the_kernel(manager: Manager, key: str, **words: str) -> Packages:
    kernel = kernels.running()
    names = (
        _ways(key, flavour=flavour, **kernels.name_parts(kernel), **words)[0][0]
        for flavour in kernels.flavours(manager, kernel)
    )
    return dict.fromkeys(filter(manager.offered, names))


def _headers(manager: Manager) -> Packages:
    kernel, later = kernels.running(), _following_the_kernel(manager, "later_headers")
    ((own,),) = _ways("headers", **kernels.name_parts(kernel))
    if Path(f"/lib/modules/{kernel}/build").exists():
        return later
    if not manager.offered(own):
        message = f"no repository has {own}, so no module can be built for the running kernel"
        raise Refused.of("kernel-headers", message, "update the kernel, and reboot into it")
    return {own: None, **later}


def _conflicting(manager: Manager, kind: str, modules: str, branch: str) -> list[str]:
    """Debian lets both kinds be installed, and either may then load. DKMS's beat signed ones."""

    def names(kind: str, modules: str) -> set[str]:
        return {name for way in _driver_ways(kind, modules, [branch]) for name in way}

    others = (names("open", "open") | names("proprietary", "proprietary")) - names(kind, modules)
    return sorted(manager.installed(sorted(others)))


def for_driver(manager: Manager, wanted: DriverSpec) -> Choice:
    signed, modules = _signed(manager, wanted), wanted.new_modules
    packages = signed or _of_kind(manager, wanted, modules)
    version = _version_of(packages)
    words = {"branch": version[:3], "open": "-open" if modules == "open" else ""}
    more = _following_the_kernel(manager, "later_signed", **words) if signed else _headers(manager)
    conflicting = _conflicting(manager, _SIGNED if signed else modules, modules, version[:3])
    return Choice(version, {**more, **packages}, conflicting, bool(signed))


def for_fabric_manager(manager: Manager, version: str) -> Packages:
    ways = _ways("fabric_manager", branch=version[:3])
    chosen = _choose(manager, ways, version)
    if not chosen:
        what = f"Fabric Manager {version}, without which CUDA does not start on this node"
        raise _lacking(what, manager, ways, _FROM_NVIDIA)
    return chosen


def other_fabric_managers(manager: Manager, wanted: Packages) -> list[str]:
    """Those of other branches have other names, and the same files."""
    if not any(re.match(r"nvidia-fabric-?manager", name) for name in wanted):
        return []
    there = manager.installed([way[0] for way in _ways("fabric_manager", branch="[0-9]*")])
    return sorted(name for name in there if name not in wanted)


def for_nvlsm(manager: Manager) -> Packages:
    """Nothing, if it is there. Its versions are not the driver's."""
    (names,) = _ways("nvlsm")
    absent = [name for name in names if name not in manager.installed(names)]
    if lacking := [name for name in absent if not manager.offered(name)]:
        what = f"{lacking[0]}, without which Fabric Manager cannot set up NVLink 5"
        raise _lacking(what, manager, (), _FROM_NVIDIA)
    return dict.fromkeys(absent)


def for_cuda(manager: Manager, release: str) -> Packages:
    """Nothing, if it is there."""
    ways = _ways("cuda", cuda=release.replace(".", "-"))
    if any(is_version(release, v) for v in manager.installed([way[0] for way in ways]).values()):
        return {}
    chosen = _choose(manager, ways, release)
    if not chosen:
        raise _lacking(f"the CUDA toolkit {release}", manager, ways, _FROM_NVIDIA)
    return chosen


def obstacles() -> Iterator[Finding]:
    if Path("/usr/bin/nvidia-uninstall").exists():
        message = "a driver from NVIDIA's .run file is here, and packages would clash with it"
        fix = "remove it with nvidia-uninstall, or set `driver: any` for this group"
        yield error("driver-conflict", message, fix)
