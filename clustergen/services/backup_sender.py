"""Sends each new backup to a second host of the cluster."""

import itertools
from typing import NamedTuple

from clustergen.model.cluster import reachable_names
from clustergen.model.loader import Site
from clustergen.services import slurm_backup
from clustergen.services.spec import Context, Groups, Inputs, RoleSpec, Template, variables_of


class Settings(NamedTuple):
    address: str
    port: int
    recipients: list[str]
    admins: list[str]


def keeper_of(site: Site, groups: Groups) -> list[str]:
    """The second host makes no backups itself. One that users do not log in to comes first."""
    backup, senders = site.cluster.backup, groups[slurm_backup.SERVICE.group]
    if not (senders and backup.second_copy) or backup.copy_to:
        return []
    others = (host for host in groups["slurm_managed"] if host not in senders)
    if backup.second_host:
        return [host for host in groups["slurm_managed"] if host == backup.second_host]
    return list(itertools.islice(others, 1))


def _hosts(site: Site, groups: Groups) -> list[str]:
    keeper = keeper_of(site, groups)
    return [host for host in groups[slurm_backup.SERVICE.group] if keeper and host not in keeper]


def settings(site: Site, groups: Groups) -> Settings:
    cluster, (keeper,) = site.cluster, keeper_of(site, groups)
    address, admins = reachable_names(cluster)[keeper], list(filter(None, [cluster.ssh.user]))
    return Settings(address, cluster.ssh.port or 22, cluster.backup.encrypt_to, admins)


def _inputs(context: Context) -> Inputs:
    name = "clustergen-backup.service.d/second-copy.conf"
    template = Template("second-copy.conf", f"/etc/systemd/system/{name}", f"units/{name}")
    return Inputs(variables_of("backup_sender", settings(context.site, context.groups)), [template])


SERVICE = RoleSpec(
    "backup_sender",
    group="slurm_backup_senders",
    part="upkeep",
    subject="the sending of the backups to a second host (backup.second_copy)",
    inputs=_inputs,
    hosts=_hosts,
    installs_early=True,
)
