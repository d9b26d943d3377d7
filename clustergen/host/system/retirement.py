"""Takes the cluster's keys and passwords from a host that has left the model."""

from __future__ import annotations

import shutil
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core import apply_lock, atomic
from clustergen.host.core.programs import run
from clustergen.host.core.state import STATE
from clustergen.host.spec import settings
from clustergen.host.system import files, receipts, withdrawal

_HOLDING_SECRETS = (
    *("slurmd", "slurmctld", "slurmdbd", "slurmrestd", "sackd", "munge"),
    *("clustergen-watch", "clustergen-backup.timer", "clustergen-hand-over"),
)


@apply_lock.step()
def remove_secrets() -> Json:
    """Backups stay, as they may be the only record. Each of them holds the keys, so it is named."""
    for unit in _HOLDING_SECRETS:
        run("systemctl", "disable", "--now", unit, timeout=200)
    # Without slurmd, pam_slurm_adopt would keep every user out of the host for good.
    withdrawal.withdraw(["node_login", "alertmanager", "backup_keeper"], dry_run=False)
    shutil.rmtree(STATE / "next-keys", ignore_errors=True)
    for role in settings.KEY_ROLES.values():
        atomic.remove(receipts.path_of(role))
    # The keys go last: a plan finds an unfinished retirement by them.
    files.write_all(dict.fromkeys(reversed(settings.SECRET_FILES)), dry_run=False)
    site = settings.read()
    backups = Path(site.backup_dir).glob(f"{site.cluster}-*.state.tar.gz") if site.cluster else ()
    return {"backups": site.backup_dir if any(backups) else None}
