"""The roles of Slurm's daemons, and of what they need to run: munge, MariaDB and the accounts."""

import json
from collections.abc import Mapping
from pathlib import PurePosixPath

from clustergen import hostlist
from clustergen.host.spec.settings import JOB_CONTAINER_CONF, PASSWORD_FILE
from clustergen.model.loader import Site
from clustergen.model.lowering.reservations import reservations_of
from clustergen.rendering.digests import digest
from clustergen.rendering.host_files import conf_server, has_local_database
from clustergen.rendering.roles.base import controller_files, scripts, slurm_confs
from clustergen.rendering.slurm_files import SLURM_FILES
from clustergen.services.spec import (
    Context,
    Expression,
    Inputs,
    RoleSpec,
    Secret,
    Template,
    drop_in,
    rendered,
)
from clustergen.slurm.config import Settings
from clustergen.steps import Action


def slurmd_stamp(digests: Mapping[str, str | None], hardware: str) -> str:
    """Stands for all that a slurmd has to have read: Slurm's files, and the declaration."""
    paths = (f"/etc/slurm/{name}" for name in SLURM_FILES)
    return digest(json.dumps({p: digests[p] for p in paths if p in digests}) + hardware)


def uses_cgroups(site: Site) -> bool:
    settings = site.config.settings
    return "cgroup" in settings.text("ProctrackType", "cgroup") + settings.text("TaskPlugin")


def _folders(settings: Settings, own: str, log: str) -> list[str]:
    """A daemon's own folder, and that of its log unless it is the system's."""
    parent = str(PurePosixPath(settings.text(log)).parent) if log in settings else ""
    folders = (own, parent if "slurm" in parent.lower() else "")
    return sorted({folder for folder in folders if folder and "%" not in folder})


def _has_systemd_mode(site: Site) -> bool:
    """From 23.11 the daemons take --systemd, and their units name the user."""
    return site.config.release >= "23.11"


def _database_tuning(site: Site) -> dict[str, int]:
    return {
        "innodb_buffer_pool_size": site.cluster.accounting.database.buffer_pool * 2**20,
        "innodb_lock_wait_timeout": 900,
        "max_allowed_packet": 16 * 2**20,
    }


def _munge(context: Context) -> Inputs:
    return Inputs(untracked={"munge_key_host": context.site.cluster.acting_controller})


def mariadb_address(site: Site) -> str:
    """Empty where MariaDB keeps the address that it has."""
    is_by_socket = site.config.dbd.text("StorageHost", "localhost") in ("localhost", "127.0.0.1")
    usual = "127.0.0.1" if site.cluster.is_production and is_by_socket else ""
    return site.cluster.accounting.database.listen or usual


def _mariadb(context: Context) -> Inputs:
    if not has_local_database(context.site):
        return Inputs()
    settings = Template("90-clustergen.cnf", "{__mariadb_file}", "mariadb.cnf")
    variables = {
        "mariadb_settings": _database_tuning(context.site),
        "mariadb_listen": mariadb_address(context.site),
    }
    return Inputs(variables, [settings])


def _slurmdbd(context: Context) -> Inputs:
    site, dbd = context.site, context.site.config.dbd
    if not dbd:
        return Inputs()
    user = dbd.text("SlurmUser", "root")
    variables = {
        "slurmdbd_conf": Expression(rendered("slurmdbd.conf")),
        "slurmdbd_user": user,
        "slurmdbd_unit_sets_user": _has_systemd_mode(site),
        "slurmdbd_folders": _folders(dbd, "", "LogFile"),
        "slurmdbd_database_name": dbd.text("StorageLoc", "slurm_acct_db"),
        "slurmdbd_database_user": dbd.text("StorageUser", user),
        "slurmdbd_database_is_local": has_local_database(site),
        "slurmdbd_database_minimums": _database_tuning(site),
    }
    return Inputs(
        variables, [drop_in("slurmdbd.service")], {"/etc/slurm/slurmdbd.conf": "slurmdbd.conf"}
    )


def _slurm_accounts(context: Context) -> Inputs:
    if "accounts.json" not in context.files:
        return Inputs()
    declared = f"({rendered('accounts.json')} | from_json)"
    keys = ("cluster", "entries", "default_accounts")
    variables = {f"slurm_accounts_{key}": Expression(f"{declared}.{key}") for key in keys}
    return Inputs(variables, reads=["accounts.json"])


def _slurm_reservations(context: Context) -> Inputs:
    declared = {name: one._asdict() for name, one in reservations_of(context.site.cluster).items()}
    return Inputs({"slurm_reservations_declared": declared})


def _slurmctld(context: Context) -> Inputs:
    site, settings = context.site, context.site.config.settings
    state_dir = settings.text("StateSaveLocation")
    variables = {
        "slurmctld_user": settings.text("SlurmUser", "root"),
        "slurmctld_unit_sets_user": _has_systemd_mode(site),
        "slurmctld_folders": _folders(settings, state_dir, "SlurmctldLogFile"),
        "slurmctld_required_mount": site.cluster.slurm.state_dir or "",
    }
    down = (line for line in site.config.nodes if line.declared and line.declared.down)
    untracked = {
        "slurmctld_state_dir": state_dir or "/var/spool",
        "slurmctld_reads": controller_files(slurm_confs(context) | scripts(context)),
        "slurmctld_is_primary": Expression("inventory_hostname in groups.slurm_acting"),
        "__slurmctld_awaited": hostlist.fold(context.groups["slurm_compute"]),
        "__slurmctld_down": {line.name: line.text("Reason") for line in down},
    }
    return Inputs(variables, [drop_in("slurmctld.service")], untracked=untracked)


def _slurmd(context: Context) -> Inputs:
    site, settings, files = context.site, context.site.config.settings, context.files
    server = conf_server(site)
    variables = {
        "slurmd_folders": _folders(settings, settings.text("SlurmdSpoolDir"), "SlurmdLogFile"),
        "slurmd_conf_server": server or "",
        "slurmd_required_mount": site.cluster.home.path if site.cluster.home else "",
    }
    digests = {path: digest(files[name]) for path, name in slurm_confs(context).items()}
    untracked = {
        # The stamp stands for Slurm's files, also on a configless node, which has none.
        "__slurmd_stamp": slurmd_stamp(digests, files["hardware.json"]),
        "slurmd_reads": [JOB_CONTAINER_CONF] if site.cluster.private_tmp_dir else [],
        "slurmd_foreground": "--systemd" if _has_systemd_mode(site) else "-D -s",
        "slurmd_uses_cgroups": uses_cgroups(site),
        "slurmd_autodetect": Expression("inventory_hostname in groups.slurm_autodetect"),
    }
    return Inputs(variables, [drop_in("slurmd.service")], untracked=untracked)


SPECS = (
    RoleSpec(
        "munge",
        "slurm_munge",
        part="base",
        subject="munge",
        inputs=_munge,
        key="munge",
        installs_early=True,
    ),
    RoleSpec(
        "mariadb",
        "slurm_mariadb",
        part="database",
        subject="MariaDB",
        inputs=_mariadb,
        installs_early=True,
    ),
    RoleSpec(
        "slurmdbd",
        "slurm_database",
        part="database",
        subject="slurmdbd",
        inputs=_slurmdbd,
        installs_early=True,
        secrets=lambda cluster: [
            Secret("password", "accounting.database.password", "database-password")
        ],
        secret_file=PASSWORD_FILE,
        slurm_part="slurmdbd",
        after_an_upgrade=Action.RESTART,
    ),
    RoleSpec(
        "slurm_accounts",
        group="slurm_acting",
        part="accounts",
        subject="the accounts",
        inputs=_slurm_accounts,
    ),
    RoleSpec(
        "slurmctld",
        "slurm_controllers",
        part="slurm",
        subject="slurmctld",
        inputs=_slurmctld,
        installs_early=True,
        slurm_part="slurmctld",
        after_an_upgrade=Action.RESTART,
    ),
    RoleSpec(
        "slurmd",
        "slurm_compute",
        part="slurm",
        subject="slurmd",
        inputs=_slurmd,
        installs_early=True,
        slurm_part="slurmd",
        after_an_upgrade=Action.RESTART,
    ),
    RoleSpec(
        "slurm_reservations",
        group="slurm_acting",
        part="accounts",
        subject="the reservations",
        inputs=_slurm_reservations,
    ),
)
