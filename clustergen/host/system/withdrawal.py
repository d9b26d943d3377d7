"""Undoes a role on a host that the model no longer wants it on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from clustergen.findings import Json
from clustergen.host.core import atomic
from clustergen.host.core.programs import run
from clustergen.host.core.text_files import read_file
from clustergen.host.spec.replies import Changed
from clustergen.host.system import backup_keys, distribution, files, job_guard, pam, receipts, users

_SLURM_CONFS = ("/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf")
# All that these roles list in their receipts is theirs alone, whatever it is called.
_WHOLLY_OURS = (
    "alertmanager",
    "auth_jwt",
    "auth_slurm",
    "podman",
    "private_tmp",
    "sackd",
    "slurmrestd",
)
# A site may have moved to the same plugin under `conf:`. Slurm then still needs what these left.
_PLUGIN_OF = {
    "auth_jwt": "auth/jwt",
    "auth_slurm": "auth/slurm",
    "private_tmp": "/tmpfs",
    "sackd": "auth/slurm",
}


def _is_still_used(role: str) -> bool:
    if role in ("node_exporter", "prometheus"):  # they run on, and their drop-ins keep them closed
        return True
    texts = map(read_file, _SLURM_CONFS)
    return role in _PLUGIN_OF and any(_PLUGIN_OF[role] in text for text in texts)


def _is_ours(name: str) -> bool:
    return any("clustergen" in part for part in PurePosixPath(name).parts)


def _unmount(paths: Iterable[str], dry_run: bool) -> bool:
    """Under jobs, a file system stays mounted until the next boot. So does one that is busy."""
    units = {path: PurePosixPath(path).name for path in paths}
    for unit in units.values() if not dry_run else ():
        run("systemctl", "disable", *([] if job_guard.jobs_here() else ["--now"]), unit)
    return bool(files.write_all(dict.fromkeys(units), dry_run))


def _stop(role: str, left: Json) -> None:
    if role == "node_login" and distribution.has_selinux():
        run("semodule", "--remove", "clustergen_slurm_adopt", timeout=600)
    for unit in left["units"]:
        if role in (*_WHOLLY_OURS, "sssd") or unit.startswith("clustergen"):
            run("systemctl", "disable", "--now", unit)
    if role == "sssd":  # programs read its memory cache for minutes after it has stopped
        run("sss_cache", "--everything")


def withdraw(roles: Sequence[str], dry_run: bool, former_users: Sequence[str] = ()) -> Changed:
    """Undoes what bears clustergen's name. Packages, users, homes and others' services stay."""
    found = {role: left for role in roles if (left := receipts.read(role))}
    for role, left in found.items():
        if _is_still_used(role):
            left |= {"files": {}, "units": {}}
        if role == "node_login":
            pam.converge(None, (), dry_run)
        if role == "local_users":
            users.converge_expiry({}, former_users, dry_run)
            users.converge_homes({}, dry_run)
        if role == "backup_keeper" and (authorized := Path(backup_keys.AUTHORIZED)).exists():
            text = authorized.read_text(errors="surrogateescape")
            files.edit(authorized, backup_keys.without_ours(text), dry_run)
        if role == "shared_mounts":
            _unmount(left["files"], dry_run)
        if not dry_run:
            _stop(role, left)
        ours = (path for path in left["files"] if role in _WHOLLY_OURS or _is_ours(path))
        files.write_all(dict.fromkeys(ours), dry_run)
        if not dry_run:
            if role == "sssd" and Path("/etc/sssd/sssd.conf").exists():  # the site's own domains
                run("systemctl", "enable", "--now", "sssd")
            run("systemctl", "daemon-reload")
            atomic.remove(receipts.path_of(role))
    return {"changed": bool(found)}


def withdraw_mounts(kept: Sequence[str], dry_run: bool) -> Changed:
    """Those of the role shared_mounts whose unit files are not among `kept`."""
    before = (receipts.read("shared_mounts") or {}).get("files", ())
    return {"changed": _unmount((p for p in before if p not in kept and Path(p).exists()), dry_run)}
