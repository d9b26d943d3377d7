"""Undoes a role on a host that the model no longer wants it on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from clustergen.host.core import atomic
from clustergen.host.core.programs import run
from clustergen.host.spec.replies import Changed
from clustergen.host.system import distribution, files, pam, receipts, users


def withdraw(roles: Sequence[str], dry_run: bool) -> Changed:
    """Undoes what bears clustergen's name. Packages, users, mounts and others' services stay."""
    found = {role: left for role in roles if (left := receipts.read(role))}
    for role, left in found.items():
        if role == "node_login":
            pam.converge(None, (), dry_run)
            if distribution.has_selinux() and not dry_run:
                run("semodule", "--remove", "clustergen_slurm_adopt", timeout=600)
        if role == "local_users":
            users.converge_homes({}, dry_run)
        units = [unit for unit in left["units"] if unit.startswith("clustergen")]
        for unit in units if not dry_run else ():
            run("systemctl", "disable", "--now", unit)
        ours = (p for p in left["files"] if any("clustergen" in n for n in PurePosixPath(p).parts))
        files.write_all(dict.fromkeys(ours), dry_run)
        if not dry_run:
            run("systemctl", "daemon-reload")
            atomic.remove(receipts.path_of(role))
    return {"changed": bool(found)}
