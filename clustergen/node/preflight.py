"""What must be true of a host before anything on it is changed. All problems come at once."""

from __future__ import annotations

import grp
import os
import pwd
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clustergen.findings import Finding, Json, Refused, error
from clustergen.node import apt, membership
from clustergen.node.codes import found
from clustergen.node.machine import read_file
from clustergen.node.programs import run


def _host_name(hostname: str) -> Iterator[Finding]:
    own = os.uname().nodename
    if hostname not in (own, own.partition(".")[0]):
        yield found("host-name", f"the host calls itself {own}, and Slurm expects {hostname}")


def _release(release: str, package: str) -> Iterator[Finding]:
    system = dict(re.findall(r'(?m)^(\w+)="?(.*?)"?$', read_file("/etc/os-release")))
    name = system.get("PRETTY_NAME", "this system")
    if system.get("ID") != "debian" or int(system.get("VERSION_ID", "99")) < 12:
        fix = "use Debian 12 or 13, or mark the group managed: false and deploy the rendered files"
        yield error("unsupported-system", f"the roles cannot install on {name}", fix)
        return
    version = apt.version_of(package)
    if not version:
        run("apt-get", "update", timeout=600)  # a new host has no package lists yet
        version = apt.version_of(package)
    if not version:
        yield error("package-source", f"apt offers no {package}", "see what `apt-get update` says")
    elif not version.rpartition(":")[2].startswith(release):
        message = f"the model is for Slurm {release}, and {name} has {version}"
        yield error("slurm-release", message, f'set slurm.version to "{version[:5]}"')


def _lookup(find: Any, key: object) -> Any:
    try:
        return find(key)
    except KeyError:
        return None


def _service_user(name: str, number: int, must_match: bool) -> Iterator[Finding]:
    user = _lookup(pwd.getpwnam, name)
    field = "slurm.munge_uid" if name == "munge" else "slurm.uid"
    if user and must_match and user.pw_uid != number:
        message = f"{name} has UID {user.pw_uid}, and the model says {number}"
        yield error("uid-conflict", message, f"make {field} and every host agree")
    for kind, find in (("UID", pwd.getpwuid), ("GID", grp.getgrgid)) if not user else ():
        holder = _lookup(find, number)
        if holder and holder[0] != name:
            message = f"{kind} {number}, meant for {name}, belongs to {holder[0]}"
            yield error("uid-conflict", message, f"choose a free number for {field}")


def examine(hostname: str, release: str, package: str, users: Mapping[str, int]) -> Json:
    findings = [*_host_name(hostname), *_release(release, package)]
    for name, number in users.items():
        # munged's UID never leaves its host, so an existing one may stay as it is.
        findings += _service_user(name, number, must_match=name != "munge")
    if findings:
        raise Refused(*findings)
    return {}


def require_plugins(names: Sequence[str]) -> Json:
    missing = [name for name in names if not membership.has_plugin(name)]
    if missing:
        message = f"this Slurm was built without {', '.join(missing)}, which the model needs"
        raise Refused(error("plugin-missing", message, "install a build that has it"))
    return {}
