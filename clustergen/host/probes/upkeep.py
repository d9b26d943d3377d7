"""Whether the state is saved, the records are stored and the backups are made on this host."""

from __future__ import annotations

import calendar
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from clustergen.host.agents import backups, second_copy
from clustergen.host.core.programs import exists, run
from clustergen.host.slurm import controller, daemons
from clustergen.host.spec import settings
from clustergen.host.spec.upkeep import Upkeep
from clustergen.host.system import receipts

_SECONDS = 15
_LEAST_FREE_BYTES = 16 * 2**20


def _ages(found: Sequence[backups.Backup]) -> dict[str, float]:
    made = {one.kind: calendar.timegm(time.strptime(one.time, backups.STAMP)) for one in found}
    return {kind: time.time() - at for kind, at in made.items()}


def _role_age(role: str) -> float | None:
    path = receipts.path_of(role)
    return time.time() - path.stat().st_mtime if path.exists() else None


def _full_database_disk() -> str | None:
    asked = run("mariadb", "-NBe", "SELECT @@datadir", timeout=_SECONDS)
    folder = Path(asked.out.strip() if asked.ok else "/var/lib/mysql")
    if folder.exists() and (free := shutil.disk_usage(folder).free) < _LEAST_FREE_BYTES:
        return f"{folder} has only {free // 1024} KiB free"
    return None


def examine(
    is_controller: bool, uses_slurmdbd: bool, has_mariadb: bool, scheduler: str, keeper: str
) -> Upkeep:
    """The last two name the roles that schedule the backups and that keep their second copies."""
    if os.geteuid():
        return Upkeep()
    site, seen = settings.read(), Upkeep()
    if is_controller and daemons.is_active("slurmctld"):
        seen = seen._replace(lack_of_room=controller.lack_of_room())
        if uses_slurmdbd and exists("sacctmgr"):
            asked = run("sacctmgr", "-nP", "show", "cluster", "format=cluster", timeout=_SECONDS)
            seen = seen._replace(database_complaint=None if asked.ok else asked.complaint)
    own = backups.among(backups.listing(site.backup_dir), site.cluster)
    return seen._replace(
        full_database_disk=_full_database_disk() if has_mariadb else None,
        backup_ages=_ages([one for one in own if one.label != "before-restore"]),
        scheduled_for=_role_age(scheduler),
        backup_failed=run("systemctl", "is-failed", "--quiet", backups.UNIT).ok,
        copy_ages=_ages(second_copy.kept()),
        keeping_for=_role_age(keeper),
    )
