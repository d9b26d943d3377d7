"""What must be true of a host before anything on it is changed. All problems come at once."""

from __future__ import annotations

import grp
import os
import pwd
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clustergen.findings import Finding, Json, Refused, error, first_few
from clustergen.host.core.programs import run
from clustergen.host.hardware.driver import installation as drivers
from clustergen.host.services import firewall
from clustergen.host.spec.driver import DriverSpec
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.needs import Needs
from clustergen.host.system import distribution, membership, packages, slurm_packages, sources
from clustergen.host.system.slurm_packages import release_of

_OLDEST_RELEASE = "22.05"
_OWN_BUILD = "build Slurm from SchedMD's source with `clustergen build-slurm`"


def _host_name(hostname: str, needs: Needs) -> Iterator[Finding]:
    own = os.uname().nodename
    if hostname not in (own, own.partition(".")[0]):
        yield found("host-name", f"the host calls itself {own}, and Slurm expects {hostname}")
    for name, addresses in membership.resolve(needs.peers).items():
        if not addresses:
            yield found("name-resolution", f"{name} does not resolve here")
        elif membership.is_loopback(addresses) and name == hostname:
            yield found("name-loopback", "the host's own name resolves to a loopback address")
        elif membership.is_loopback(addresses):
            yield found("name-resolution", f"{name} resolves to a loopback address here")


def wrong_release(wanted: str, there: str, title: str) -> Finding:
    message = f"the model is for Slurm {wanted}, and {title} has {there}"
    fix = f'set slurm.version to "{there}", or {_OWN_BUILD}'
    return error("slurm-release", message, _OWN_BUILD if there < _OLDEST_RELEASE else fix)


def _missing(needs: Needs, groups: Sequence[str]) -> list[str]:
    """The packages that are absent, and those of Slurm that an upgrade replaces."""
    by_group = needs.packages[distribution.current().name]
    names = [name for group in groups for name in by_group.get(group, ())]
    there = packages.manager().installed(names)
    older = slurm_packages.to_replace(needs.slurm_packages, needs.build, needs.release)
    return list(dict.fromkeys([*(name for name in names if name not in there), *older]))


def _foreign_build(needs: Needs) -> Iterator[Finding]:
    own = list(distribution.platform())
    for built_for in (one["built_for"] for one in needs.repositories if "built_for" in one):
        if built_for != own:
            message = f"packages.folder is for {', '.join(built_for)}, and this is {', '.join(own)}"
            fix = f"on an {own[1]} machine, run `clustergen build-slurm --system {own[0]}`"
            yield error("slurm-build", message, fix)


def _packages(
    needs: Needs, names: Sequence[str], wanted: DriverSpec | None, upgrading: bool
) -> Iterator[Finding]:
    def of_slurm(parts: Sequence[str] | None) -> list[str]:
        return slurm_packages.named(needs.slurm_packages, parts, needs.build)

    installed = {part.release for part in slurm_packages.installed(needs.slurm_packages)}
    if odd := [r for r in installed if r > needs.release or (r < needs.release and not upgrading)]:
        finding = wrong_release(needs.release, odd[0], "this host")
        upgrade = "use `clustergen apply`, which backs up and upgrades in order"
        yield finding._replace(fix=upgrade) if odd[0] < needs.release else finding
        return
    for_driver = bool(wanted and drivers.needs_packages(wanted))
    if not names and not for_driver:
        return
    unfree = for_driver or bool(set(names) & set(of_slurm([slurm_packages.NVML_PLUGIN])))
    (client,) = of_slurm([slurm_packages.CLIENT])
    offer = next(iter(packages.manager().offered(client)), "")
    fresh = for_driver or release_of(offer) != needs.release  # the lists may be old
    with sources.preview(needs.repositories, unfree, fresh) as (manager, complaint):
        offer = next(iter(manager.offered(client)), "")
        said = f"; the package manager says: {' '.join(complaint.split())[-400:]}" * bool(complaint)
        if not offer:
            fix = "check the host's sources, and packages in the model"
            yield error("package-source", f"no repository has {client}{said}", fix)
        elif release_of(offer) != needs.release and set(names) & set(of_slurm(None)):
            finding = wrong_release(needs.release, release_of(offer), distribution.current().title)
            yield finding._replace(message=finding.message + said)
        elif names and not (trial := manager.try_install(dict.fromkeys(names))).ok:
            message = f"{', '.join(names)} would not install:{packages.last_words(trial)}"
            yield error("package-source", message, "fix the host's sources, or the model")
        yield from drivers.problems(manager, wanted) if wanted and for_driver else ()


def _lookup(find: Any, key: object) -> Any:
    try:
        return find(key)
    except KeyError:
        return None


def _user(name: str, number: int, field: str) -> Iterator[Finding]:
    user = _lookup(pwd.getpwnam, name)
    # munged's UID never leaves its host, so an existing one may stay as it is.
    if user and name != "munge" and user.pw_uid != number:
        message = f"{name} has UID {user.pw_uid}, and the model says {number}"
        yield error("uid-conflict", message, f"make {field} and every host agree")
    for kind, find in (("UID", pwd.getpwuid), ("GID", grp.getgrgid)) if not user else ():
        holder = _lookup(find, number)
        if holder and holder[0] != name:
            message = f"{kind} {number}, meant for {name}, belongs to {holder[0]}"
            yield error("uid-conflict", message, f"choose a free number for {field}")


def _cgroups() -> Iterator[Finding]:
    if Path("/sys/fs/cgroup/unified").is_dir():
        fix = "boot with systemd.unified_cgroup_hierarchy=1"
        yield error("cgroup-mode", "cgroups are hybrid here, and slurmd refuses that", fix)
    elif _is_cgroup_v2() and not Path("/run/dbus/system_bus_socket").exists():
        message = "dbus is not running, and slurmd needs it to confine jobs"
        yield error("cgroup-mode", message, "install and start dbus")


def _is_cgroup_v2() -> bool:
    return Path("/sys/fs/cgroup/cgroup.controllers").exists()


def _plugins(cgroups: bool, nvml: bool) -> Iterator[Finding]:
    names = ["cgroup_v2" if _is_cgroup_v2() else "cgroup_v1"] * cgroups + ["gpu_nvml"] * nvml
    if missing := [name for name in names if not membership.has_plugin(name)]:
        message = f"this Slurm was built without {', '.join(missing)}, which the model needs"
        yield error("plugin-missing", message, f"install a build that has it: {_OWN_BUILD}")


def _hidden_homes(path: str) -> Iterator[Finding]:
    """Among them may be the admin's own, with the key that lets `apply` in."""
    is_nfs = "nfs" in run("findmnt", "--noheadings", "--output=FSTYPE", "--mountpoint", path).out
    if not is_nfs and (names := sorted(p.name for p in Path(path).glob("*"))):
        message = f"the NFS home would hide {first_few(names, 5)} in {path}"
        yield error("home-not-empty", message, "move them away, or choose another home.path")


def _slurm_key() -> Iterator[Finding]:
    if not any(Path("/etc/slurm", name).exists() for name in ("slurm.key", "slurm.jwks")):
        message = "auth/slurm needs /etc/slurm/slurm.key, and this host has none"
        fix = "put the same key on every host (mode 0600, SlurmUser's), or use auth/munge"
        yield error("needs-file", message, fix)


class Checked(NamedTuple):
    findings: list[Finding]
    missing_packages: list[str]


def examine(
    asked: Needs, hostname: str, groups: Sequence[str], driver: DriverSpec | None, upgrading: bool
) -> Checked:
    findings = list(_host_name(hostname, asked))
    for name, number in asked.services.items():
        findings += _user(name, number, "slurm.munge_uid" if name == "munge" else "slurm.uid")
    for name, number in asked.people.items():
        findings += _user(name, number, f"users.{name}.uid")
    for path in (path for group, path in asked.homes.items() if group in groups):
        findings += _hidden_homes(path)
    findings += _cgroups() if asked.cgroups and "slurm_compute" in groups else ()
    runs_a_daemon = {"slurm_controllers", "slurm_compute"}.intersection(groups)
    findings += _slurm_key() if asked.slurm_key and runs_a_daemon else ()
    findings += firewall.obstacles(**asked.firewall) if asked.firewall else ()
    missing = []
    try:
        missing = _missing(asked, groups)
        findings += _foreign_build(asked)
        findings += _packages(asked, missing, driver, upgrading)
        if "slurm_compute" in groups and membership.has_plugin("gres_gpu"):
            comes_apart = slurm_packages.named(
                asked.slurm_packages, [slurm_packages.NVML_PLUGIN], asked.build
            )
            findings += _plugins(asked.cgroups, "slurm_autodetect" in groups and not comes_apart)
    except Refused as refusal:
        findings += refusal.findings
    return Checked(findings, missing)


def require_plugins(cgroups: bool, nvml: bool) -> Json:
    """Once Slurm is installed. Without the NVML one, slurmd would just register no GPU."""
    if findings := list(_plugins(cgroups, nvml)):
        raise Refused(*findings)
    return {}
