"""The roles that rotate the daemons' logs, back the cluster up and test its nodes."""

import re

from clustergen.host.spec import deep_plan
from clustergen.model.loader import Site
from clustergen.model.lowering.deep_plan import deep_plan_of
from clustergen.rendering.roles.spec import Context, Groups, Inputs, RoleSpec, Template, drop_in


def _logged_hosts(site: Site, groups: Groups) -> list[str]:
    daemons = [*groups["slurm_controllers"], *groups["slurm_database"], *groups["slurm_compute"]]
    return daemons if site.cluster.is_production else []


def _slurm_logs(context: Context) -> Inputs:
    settings, dbd = context.site.config.settings, context.site.config.dbd
    paths = {
        "slurmctld": settings.text("SlurmctldLogFile"),
        "slurmd": settings.text("SlurmdLogFile"),
        "slurmdbd": dbd.text("LogFile"),
    }
    # Where a name has %n or %h, logrotate matches it with a star.
    patterns = {daemon: re.sub("%[nh]", "*", path) for daemon, path in paths.items()}
    logs = {d: path for d, path in patterns.items() if re.fullmatch(r"/(?!dev/)[\w./*+@-]+", path)}
    rules = Template("logrotate", "/etc/logrotate.d/clustergen")
    return Inputs({"slurm_logs_files": logs}, [rules])


def _backed_up_hosts(site: Site, groups: Groups) -> list[str]:
    hosts = [*serving_controllers(site, groups), *groups["slurm_mariadb"]]
    return hosts if site.cluster.has_backups else []


def serving_controllers(site: Site, groups: Groups) -> list[str]:
    """Those that make backups and send notices when they are in charge."""
    return [*groups["slurm_controllers" if site.cluster.slurm.full_failover else "slurm_primary"]]


def _backup_copy(context: Context) -> Inputs:
    backup = context.site.cluster.backup
    variables = {
        "backup_copy_to": backup.copy_to or "",
        "backup_copy_recipients": backup.encrypt_to,
    }
    is_wanted = backup.copy_to or backup.encrypt_to
    return Inputs(variables, [drop_in("clustergen-backup.service")] if is_wanted else [])


def _copying_hosts(site: Site, groups: Groups) -> list[str]:
    backup = site.cluster.backup
    return _backed_up_hosts(site, groups) if backup.copy_to or backup.encrypt_to else []


def own_unit(name: str) -> Template:
    return Template(name, f"/etc/systemd/system/{name}", f"units/{name}")


def _slurm_backup(context: Context) -> Inputs:
    if not context.groups["slurm_backed_up"]:
        return Inputs()
    backup = context.site.cluster.backup
    variables = {"slurm_backup_every": int(backup.every), "slurm_backup_required_mount": backup.dir}
    variables["slurm_backup_in_turn"] = context.site.cluster.slurm.full_failover
    units = [own_unit("clustergen-backup.service"), own_unit("clustergen-backup.timer")]
    return Inputs(variables, units)


def _deep_validation(context: Context) -> Inputs:
    cluster = context.site.cluster
    if not cluster.health.deep.schedule:
        return Inputs()
    plan, _ = deep_plan_of(cluster, context.site.config)
    return Inputs(
        {
            "deep_validation_schedule": cluster.health.deep.schedule,
            "deep_validation_plan": plan.to_json(),
        },
        [
            Template("deep-validation.json", deep_plan.PATH, "deep-validation.json"),
            *map(
                own_unit, ("clustergen-deep-validation.service", "clustergen-deep-validation.timer")
            ),
        ],
    )


SPECS = (
    RoleSpec(
        "slurm_logs",
        group="slurm_logged",
        part="upkeep",
        subject="the rotation of logs",
        inputs=_slurm_logs,
        hosts=_logged_hosts,
    ),
    RoleSpec(
        "slurm_backup",
        group="slurm_backed_up",
        part="upkeep",
        subject="the backups",
        inputs=_slurm_backup,
        hosts=_backed_up_hosts,
    ),
    RoleSpec(
        "backup_copy",
        group="slurm_backup_copied",
        part="upkeep",
        subject="the copies of the backups",
        inputs=_backup_copy,
        hosts=_copying_hosts,
        field="backup.copy_to",
    ),
    RoleSpec(
        "deep_validation",
        group="slurm_deep_validation",
        part="upkeep",
        subject="the schedule of the deep tests",
        inputs=_deep_validation,
        hosts=lambda site, groups: (
            groups["slurm_primary"] if site.cluster.health.deep.schedule else []
        ),
    ),
)
