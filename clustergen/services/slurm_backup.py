"""The scheduled backups of slurmctld's state and of the database."""

from clustergen.model.loader import Site
from clustergen.services.spec import (
    Context,
    Groups,
    Inputs,
    RoleSpec,
    own_unit,
    serving_controllers,
)


def _hosts(site: Site, groups: Groups) -> list[str]:
    hosts = [*serving_controllers(site, groups), *groups["slurm_mariadb"]]
    return hosts if site.cluster.has_backups else []


def _inputs(context: Context) -> Inputs:
    backup = context.site.cluster.backup
    variables = {"slurm_backup_every": int(backup.every), "slurm_backup_required_mount": backup.dir}
    variables["slurm_backup_in_turn"] = context.site.cluster.slurm.full_failover
    units = [own_unit("clustergen-backup.service"), own_unit("clustergen-backup.timer")]
    return Inputs(variables, units)


SERVICE = RoleSpec(
    "slurm_backup",
    group="slurm_backed_up",
    part="upkeep",
    subject="the backups",
    inputs=_inputs,
    hosts=_hosts,
)
