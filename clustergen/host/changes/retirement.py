"""Takes the cluster's keys and passwords from a host that has left the model."""

from __future__ import annotations

import shutil
from pathlib import Path
from pkgutil import iter_modules

from clustergen.host import services
from clustergen.host.changes import withdrawal
from clustergen.host.core import apply_lock, atomic
from clustergen.host.core.programs import run
from clustergen.host.core.state import STATE
from clustergen.host.services import Leaving, withdrawal_of
from clustergen.host.spec import settings
from clustergen.host.system import files, receipts

_DAEMONS = ("slurmd", "slurmctld", "slurmdbd", "munge")


@apply_lock.step()
def remove_secrets() -> str | None:
    """Returns the folder of any backups. Those hold the keys, and stay as they may be the last."""
    found = receipts.read_all()
    own_units = (
        unit for unit in receipts.names_in(found, "units") if unit.startswith("clustergen")
    )
    for unit in (*_DAEMONS, *own_units):
        run("systemctl", "disable", "--now", unit, timeout=200)
    for role, receipt in found.items():
        if withdrawal_of(role).leaves_with_the_host:
            withdrawal.undo(role, Leaving(receipt, dry_run=False, former_users=()))
    shutil.rmtree(STATE / "next-keys", ignore_errors=True)
    for role in (role for key in settings.KEYS.values() for role in receipts.listing(key)):
        atomic.remove(receipts.path_of(role))
    of_services = (withdrawal_of(one.name).secret_file for one in iter_modules(services.__path__))
    # The keys go last: a plan finds an unfinished retirement by them.
    for path in (*filter(None, of_services), *reversed(settings.SECRET_FILES)):
        files.remove(Path(path), dry_run=False, is_secret=True)
    site = settings.read()
    backups = Path(site.backup_dir).glob(f"{site.cluster}-*.state.tar.gz") if site.cluster else ()
    return site.backup_dir if any(backups) else None
