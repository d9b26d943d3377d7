"""What the site's services need from outside, tried before `apply` changes anything.

Each function takes the variables of its role, without their prefix.
"""

from __future__ import annotations

import os
import smtplib
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from clustergen.findings import Finding, Json, error, first_few, has_errors
from clustergen.host.core.programs import exists, run
from clustergen.host.core.text_files import names_in, read_file
from clustergen.host.probes import ldap
from clustergen.host.services import backup_copies, mail
from clustergen.host.system import membership, receipts

_SECONDS = 10


def _closed(host: str | None, port: int) -> str | None:
    try:
        socket.create_connection((host, port), _SECONDS).close()
    except (OSError, ValueError) as problem:
        return str(getattr(problem, "strerror", None) or problem)
    return None


def _sssd(
    urls: Sequence[str], ca: str, base: str, bind_dn: str, directory_password: str = "", **_: object
) -> Iterator[Finding]:
    """A server that is down is only a warning, if another of them answers."""
    found = [list(ldap.problems(url, ca, base, bind_dn, directory_password)) for url in urls]
    one_works = not all(map(has_errors, found))
    for finding in (finding for of_one in found for finding in of_one):
        is_spare = one_works and finding.code == "directory-unreachable"
        yield finding._replace(severity="warning") if is_spare else finding


def _mail_login(relay: Json, mail_password: str = "", **_: object) -> Iterator[Finding]:
    try:
        with mail.connection(relay, mail_password):
            return
    except smtplib.SMTPAuthenticationError:
        message = f"{relay['relay']} refuses the login of {relay['user']}"
        fix = "correct notices.mail.user, and the password in password_file or password_env"
    except (OSError, ValueError) as problem:
        message = (
            f"cannot {'log in' if relay.get('user') else 'send'} to {relay['relay']}: {problem}"
        )
        fix = "correct notices.mail.relay and port, or name its authority in ca_file"
    yield error("mail-relay", message, fix)


def _alertmanager(relay: Json, alert_webhook: str = "", **_: object) -> Iterator[Finding]:
    if relay and not relay.get("user"):  # the role mail_login tries a relay that needs a login
        yield from _mail_login(relay)
    address = urlsplit(alert_webhook)
    port = address.port or (443 if address.scheme == "https" else 80)
    if alert_webhook and (cause := _closed(address.hostname, port)):
        fix = "correct the URL in monitoring.alerts.webhook_file or webhook_env"
        yield error("webhook-address", f"the alerts' webhook does not answer: {cause}", fix)


def user_namespaces(program: str) -> Iterator[Finding]:
    for setting in ("user/max_user_namespaces", "kernel/unprivileged_userns_clone"):
        if read_file(f"/proc/sys/{setting}") == "0":
            fix = f"raise the sysctl {setting.replace('/', '.')}"
            yield error("containers", f"{program} needs user namespaces, which are off", fix)


def image_file(image: str, mounted_later: Sequence[str] = ()) -> Iterator[Finding]:
    is_awaited = any(
        Path(image).is_relative_to(p) and not os.path.ismount(p) for p in mounted_later
    )
    if not image.startswith("/") or is_awaited:
        return
    fix = "correct containers.image, or put the image there on every node"
    try:
        with Path(image).open("rb") as stream:
            start = stream.read(512)
    except OSError as problem:
        yield error("container-image", f"{image} cannot be read: {problem.strerror}", fix)
        return
    if (b"SIF_MAGIC" if image.endswith(".sif") else b"ustar") not in start:
        yield error("container-image", f"{image} is no {image[-3:]} file", fix)


def pyxis_files(plugin: str, **_: object) -> Iterator[Finding]:
    if not Path(plugin).is_file():
        fix = "install pyxis, built for this Slurm, or correct containers.pyxis"
        yield error("containers", f"{plugin} does not exist", fix)
    if not exists("enroot"):
        yield error("containers", "pyxis needs enroot", "install it, or remove containers.pyxis")
    # enroot's hook for NVIDIA's GPUs fails without it, and with that every image that asks for one.
    if names_in("/proc/driver/nvidia/gpus") and not exists("nvidia-container-cli"):
        message = "enroot needs nvidia-container-cli to give a container its GPUs"
        yield error("containers", message, "install libnvidia-container-tools on the GPU nodes")


def pmix(**_: object) -> Iterator[Finding]:
    if membership.has_plugin("gres_gpu") and not membership.has_plugin("mpi_pmix*"):
        fix = "remove mpi from the model, or build Slurm with `clustergen build-slurm`"
        yield error("plugin-missing", "this Slurm was built without PMIx", fix)


def _shared_mounts(units: Mapping[str, Json], **_: object) -> Iterator[Finding]:
    written = (receipts.read("shared_mounts") or {}).get("units", ())
    for unit, mount in units.items():
        path, server = mount["path"], mount["source"].partition(":/")[0].strip("[]")
        if mount["type"].startswith("nfs") and (cause := _closed(server, 2049)):
            message = f"the NFS server {server} does not answer: {cause}"
            yield error("mount-source", message, f"correct the source of {path} under mounts")
        is_new = unit not in written and not os.path.ismount(path)
        if is_new and (names := sorted(entry.name for entry in Path(path).glob("*"))):
            message = f"the mount would hide {first_few(names, 5)} in {path}"
            yield error("mount-source", message, "move them away, or choose another mount point")


def copy_target(
    to: str, from_folder: str, mounted_later: Sequence[str], **_: object
) -> Iterator[Finding]:
    if any(Path(to).is_relative_to(p) and not os.path.ismount(p) for p in mounted_later):
        return
    yield from backup_copies.on_the_same_disk(to, from_folder) if to else ()
    host, _colon, folder = to.rpartition(":")
    ssh = ["ssh", "-o", "BatchMode=yes", "-o", f"ConnectTimeout={_SECONDS}", host] if host else []
    # A key that may only run rsync fails the test with another status than SSH's own 255.
    done = run(*ssh, "test", "-d", folder, "-a", "-w", folder) if to else None
    if done and not done.ok and (done.status == 255 or not done.complaint):
        message = f"root cannot write to {to}: {done.complaint or 'it is no folder open to it'}"
        yield error("backup-copy", message, "make the folder, or correct backup.copy_to")


_BY_ROLE: dict[str, Callable[..., Iterator[Finding]]] = {
    "sssd": _sssd,
    "mail_login": _mail_login,
    "alertmanager": _alertmanager,
    "podman": lambda **_: user_namespaces("rootless Podman"),
    "apptainer": lambda **_: user_namespaces("Apptainer"),
    "image": image_file,
    "pyxis": pyxis_files,
    "open_mpi": pmix,
    "shared_mounts": _shared_mounts,
    "backup_copy": copy_target,
}


def examine(roles: Mapping[str, Json]) -> Json:
    found = {role: list(_BY_ROLE[role](**roles[role])) for role in roles if role in _BY_ROLE}
    return {"by_role": {role: [f.to_json() for f in found[role]] for role in found}}
