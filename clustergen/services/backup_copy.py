"""Copies of the backups in a place of the site's own."""

from collections.abc import Collection

from clustergen.host.services import backup_copy as host_side
from clustergen.model.loader import Site
from clustergen.services import slurm_backup
from clustergen.services.spec import (
    Checks,
    Context,
    Groups,
    Inputs,
    RoleSpec,
    drop_in,
    variables_of,
)


def _settings(context: Context) -> host_side.Settings:
    backup, mounts = context.site.cluster.backup, list(context.site.cluster.mounts)
    return host_side.Settings(backup.copy_to or "", backup.encrypt_to, backup.dir, mounts)


def _inputs(context: Context) -> Inputs:
    copies = _settings(context)
    templates = [drop_in("clustergen-backup.service")] if copies.to or copies.recipients else []
    return Inputs(variables_of("backup_copy", copies, public=("to", "recipients")), templates)


def _hosts(site: Site, groups: Groups) -> Collection[str]:
    backup = site.cluster.backup
    return groups[slurm_backup.SERVICE.group] if backup.copy_to or backup.encrypt_to else []


SERVICE = RoleSpec(
    "backup_copy",
    group="slurm_backup_copied",
    part="upkeep",
    subject="the copies of the backups",
    inputs=_inputs,
    hosts=_hosts,
    field="backup.copy_to",
    checks=Checks(_settings, host_side.needs, host_side.health),
)
