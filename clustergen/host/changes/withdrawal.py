"""Undoes a role on a host that the model no longer wants it on."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from clustergen.findings import Json
from clustergen.host.core import atomic
from clustergen.host.core.programs import run
from clustergen.host.core.text_files import read_file
from clustergen.host.services import Leaving, Withdrawal, withdrawal_of
from clustergen.host.spec.replies import Changed
from clustergen.host.system import files, receipts

_SLURM_CONFS = ("/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf")


def _is_ours(name: str) -> bool:
    return any("clustergen" in part for part in PurePosixPath(name).parts)


def _is_still_used(how: Withdrawal) -> bool:
    texts = map(read_file, _SLURM_CONFS if how.slurm_plugin else ())
    return how.stays or any(how.slurm_plugin in text for text in texts)


def undo(role: str, leaving: Leaving) -> None:
    """Undoes what bears clustergen's name. Packages, users, homes and others' services stay."""
    how, (receipt, dry_run, _) = withdrawal_of(role), leaving
    how.before(leaving)
    for unit in receipt["units"] if not dry_run else ():
        if how.owns_units or unit.startswith("clustergen"):
            run("systemctl", "disable", "--now", unit)
    for path in (path for path in receipt["files"] if how.owns_files or _is_ours(path)):
        files.remove(Path(path), dry_run, is_secret=path == how.secret_file)
    if not dry_run:
        how.after()
        run("systemctl", "daemon-reload")
        atomic.remove(receipts.path_of(role))


def withdraw(roles: Sequence[str], dry_run: bool, former_users: Sequence[str] = ()) -> Changed:
    found = {role: receipt for role in roles if (receipt := receipts.read(role))}
    for role, receipt in found.items():
        kept: Json = {"files": {}, "units": {}} if _is_still_used(withdrawal_of(role)) else {}
        undo(role, Leaving(receipt | kept, dry_run, former_users))
    return {"changed": bool(found)}
