"""The roles that rotate the daemons' logs, back the cluster up and test its nodes."""

import itertools
import re

from clustergen.host.spec import deep_plan
from clustergen.model.loader import Site
from clustergen.model.lowering.deep_plan import deep_plan_of
from clustergen.rendering.host_files import reachable_names
from clustergen.rendering.roles.spec import (
    Context,
    Groups,
    Inputs,
    RoleSpec,
    Template,
    drop_in,
    own_unit,
)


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
        "__backup_copy_from_folder": backup.dir,
        "__backup_copy_mounted_later": list(context.site.cluster.mounts),
    }
    is_wanted = backup.copy_to or backup.encrypt_to
    return Inputs(variables, [drop_in("clustergen-backup.service")] if is_wanted else [])


def _copying_hosts(site: Site, groups: Groups) -> list[str]:
    backup = site.cluster.backup
    return _backed_up_hosts(site, groups) if backup.copy_to or backup.encrypt_to else []


def _keeper(site: Site, groups: Groups) -> list[str]:
    """It makes no backups itself. A host that users do not log in to comes first."""
    backup, senders = site.cluster.backup, _backed_up_hosts(site, groups)
    if not (senders and backup.second_copy) or backup.copy_to:
        return []
    others = (host for host in groups["slurm_managed"] if host not in senders)
    if backup.second_host:
        return [host for host in groups["slurm_managed"] if host == backup.second_host]
    return list(itertools.islice(others, 1))


def _senders(site: Site, groups: Groups) -> list[str]:
    keeper = _keeper(site, groups)
    return [host for host in _backed_up_hosts(site, groups) if keeper and host not in keeper]


def _backup_sender(context: Context) -> Inputs:
    cluster = context.site.cluster
    if not (keeper := context.groups["slurm_backup_keeper"]):
        return Inputs()
    variables = {
        "backup_sender_address": reachable_names(cluster)[keeper[0]],
        "backup_sender_port": cluster.ssh.port or 22,
        "backup_sender_recipients": cluster.backup.encrypt_to,
        "backup_sender_admins": list(filter(None, [cluster.ssh.user])),
    }
    name = "clustergen-backup.service.d/second-copy.conf"
    template = Template("second-copy.conf", f"/etc/systemd/system/{name}", f"units/{name}")
    return Inputs(variables, [template])


def _backup_keeper(context: Context) -> Inputs:
    return Inputs({"backup_keeper_senders": list(context.groups["slurm_backup_senders"])})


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
        "backup_sender",
        group="slurm_backup_senders",
        part="upkeep",
        subject="the sending of the backups to a second host (backup.second_copy)",
        inputs=_backup_sender,
        hosts=_senders,
    ),
    RoleSpec(
        "backup_keeper",
        group="slurm_backup_keeper",
        part="upkeep",
        subject="the second copies of the backups",
        inputs=_backup_keeper,
        hosts=_keeper,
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
