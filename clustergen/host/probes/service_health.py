"""For `validate`: whether the site's services work on this host.

Each function takes the variables of its role, without their prefix.
"""

from __future__ import annotations

import http.client
import os
import re
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence

from clustergen.findings import Finding, Json, error, warning
from clustergen.host.core.programs import run
from clustergen.host.probes import ldap, service_needs
from clustergen.host.slurm.slurmd_program import SACK_SOCKET
from clustergen.host.system import receipts
from clustergen.host.system.units import unit_states

_SECONDS = 10


def _status_of(endpoint: str, path: str, headers: Mapping[str, str]) -> str:
    connection = http.client.HTTPConnection(endpoint, timeout=_SECONDS)
    try:
        connection.request("GET", path, headers=dict(headers))
        return f"status {connection.getresponse().status}"
    except (OSError, http.client.HTTPException) as problem:
        return str(problem)
    finally:
        connection.close()


def _answers(unit: str, endpoint: str, path: str, headers: Mapping[str, str]) -> Iterator[Finding]:
    if (said := _status_of(endpoint, path, headers)) != "status 200":
        message = f"{unit} does not answer on {endpoint}: {said}"
        yield error("service-down", message, f"see `journalctl -u {unit}` on the host")


def _slurmrestd(listen: str, **_: object) -> Iterator[Finding]:
    """A ping with a new token goes all the way to slurmctld."""
    token = run("scontrol", "token", "lifespan=60").out.strip().partition("=")[2]
    endpoint = listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]", "[::1]")
    plugins = run("slurmrestd", "-d", "list", user="slurmrestd")
    versions = re.findall(r"v0\.0\.\d+", plugins.out + plugins.err)
    path = f"/slurm/{max(versions)}/diag" if versions else "/openapi/v3"
    headers = {"X-SLURM-USER-NAME": "root", "X-SLURM-USER-TOKEN": token}
    return _answers("slurmrestd", endpoint, path, headers)


def _auth_slurm(**_: object) -> Iterator[Finding]:
    if not SACK_SOCKET.exists():
        return
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(str(SACK_SOCKET)):
            message = f"nothing answers on {SACK_SOCKET}, so jobs here get no credentials"
            fix = "restart slurmd or sackd; running `slurmd -G` by hand has this effect"
            yield error("service-down", message, fix)


def _sssd(urls: Sequence[str], ca: str, **_: object) -> Iterator[Finding]:
    """Only warnings: SSSD serves the users whom it has seen, so the node is still fit for jobs."""
    for finding in (one for url in urls for one in ldap.connection_problems(url, ca)):
        yield finding._replace(severity="warning")


def _shared_mounts(units: Mapping[str, Json], **_: object) -> Iterator[Finding]:
    for unit, mount in units.items():
        path = mount["path"]
        done = run("findmnt", "--noheadings", "--output=SOURCE", "--mountpoint", path)
        if not done.ok:
            yield error("mount-missing", f"{path} is not mounted", f"see `journalctl -u '{unit}'`")
        elif mount["type"].startswith("nfs") and mount["source"].rstrip("/") not in done.out:
            message = f"{path} is still mounted from {done.out.split()[-1]}"
            yield warning("mount-source", message, "reboot the host, with `clustergen reboot`")


def _private_tmp(dir: str, **_: object) -> Iterator[Finding]:
    if os.path.exists(dir) and not os.access(dir, os.W_OK):  # noqa: PTH110
        message = f"{dir} cannot be written, so no job can start"
        yield error("mount-unusable", message, "repair its disk, or change private_tmp.dir")


def _runs(*command: str) -> Iterator[Finding]:
    if not (done := run(*command)).ok:
        message = f"`{' '.join(command)}` fails: {done.complaint}"
        yield error("service-down", message, "install its package again")


_BY_ROLE: dict[str, Callable[..., Iterator[Finding]]] = {
    "auth_slurm": _auth_slurm,
    "sssd": _sssd,
    "slurmrestd": _slurmrestd,
    "alertmanager": lambda **_: _answers(
        "prometheus-alertmanager", "127.0.0.1:9093", "/-/ready", {}
    ),
    "podman": lambda **_: _runs("/usr/bin/podman", "--version"),
    "apptainer": lambda **_: _runs("apptainer", "--version"),
    "image": service_needs.image_file,
    "pyxis": service_needs.pyxis_files,
    "open_mpi": service_needs.pmix,
    "shared_mounts": _shared_mounts,
    "private_tmp": _private_tmp,
    "backup_copy": lambda to, from_folder, **_: service_needs.copy_target(to, from_folder, ()),
}


def _examine(role: str, variables: Json) -> Iterator[Finding]:
    receipt = receipts.read(role)
    if not receipt and role != "image":
        yield warning("not-applied", f"the role {role} has not run here", "run `clustergen apply`")
        return
    now = receipts.observe(receipt["files"], (), unit_states(receipt["units"])) if receipt else {}
    for path in (path for path, state in now.get("files", {}).items() if state == "absent"):
        yield error("service-down", f"{path} is missing", "run `clustergen apply`")
    units = now.get("units", {})
    stopped = [u for u in units if not units[u].startswith("active") and not u.endswith(".mount")]
    for unit in stopped:
        fix = f"see `journalctl -u {unit}` on the host; `clustergen apply` starts it"
        yield error("service-down", f"{unit} is not running", fix)
    if role in _BY_ROLE and not stopped:
        yield from _BY_ROLE[role](**variables)


def examine(roles: Mapping[str, Json]) -> Json:
    return {"by_role": {role: [f.to_json() for f in _examine(role, roles[role])] for role in roles}}
