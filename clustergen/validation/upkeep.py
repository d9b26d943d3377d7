"""For `validate` and `status`: faults of the state folder, the database and the backups."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from clustergen.findings import Finding, warning
from clustergen.fleet.remote import Connection, answers_in, ask, failures_in
from clustergen.host.agents.backups import BackupKind
from clustergen.host.probes import upkeep
from clustergen.host.spec.finding_codes import found, state_not_saved
from clustergen.host.spec.upkeep import Upkeep
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.rendering.roles.table import host_groups
from clustergen.services import backup_keeper, slurm_backup
from clustergen.services.spec import Groups

_SCHEDULER, _KEEPER = slurm_backup.SERVICE, backup_keeper.SERVICE
_SECONDS = 60
_FIRST_BACKUP_SECONDS = 3600  # the timer's first run


class Report(NamedTuple):
    findings: list[Finding]
    backup_ages: dict[str, float | None]  # by kind, in seconds; None if there is no backup


def ago(seconds: float | None) -> str:
    if seconds is None:
        return "never"
    units = ((2 * 86400, 86400, "days"), (2 * 3600, 3600, "hours"), (0, 60, "minutes"))
    size, name = next(unit[1:] for unit in units if max(seconds, 0) >= unit[0])
    return f"{max(seconds, 0) // size:.0f} {name} ago"


def _makers(groups: Groups, seen: Mapping[str, Upkeep]) -> dict[str, list[str]]:
    """By kind, the hosts that answered and have backups set up."""
    hosts = {
        BackupKind.STATE: groups["slurm_controllers"],
        BackupKind.DATABASE: groups["slurm_mariadb"],
    }
    scheduled = {host for host, one in seen.items() if one.scheduled_for is not None}
    makers = {kind: [host for host in own if host in scheduled] for kind, own in hosts.items()}
    return {kind: own for kind, own in makers.items() if own and groups[_SCHEDULER.group]}


def _newest(kind: str, hosts: Collection[str], seen: Mapping[str, Upkeep]) -> float | None:
    ages = (seen[host].backup_ages for host in hosts)
    return min((own[kind] for own in ages if kind in own), default=None)


def _of_backups(site: Site, groups: Groups, seen: Mapping[str, Upkeep]) -> Iterator[Finding]:
    overdue = 2 * site.cluster.backup.every + _FIRST_BACKUP_SECONDS
    keepers = [host for host in groups[_KEEPER.group] if host in seen]
    for kind, hosts in _makers(groups, seen).items():
        age = _newest(kind, hosts, seen)
        last = f"the {kind} was last backed up {ago(age)}" if age else f"the {kind} has no backup"
        if failed := tuple(host for host in hosts if seen[host].backup_failed):
            yield found("backup-stale", f"the last backup failed; {last}")._replace(nodes=failed)
        elif (seen[hosts[0]].scheduled_for or 0 if age is None else age) > overdue:
            yield found("backup-stale", last)._replace(nodes=(hosts[0],))
        for keeper in keepers if age is not None else ():
            copied = seen[keeper].copy_ages.get(kind)
            # Only a backup that was made since this host became the keeper is due here.
            is_due = (seen[keeper].keeping_for or 0) > (age or 0) > _SECONDS * 10
            if is_due and (copied is None or copied > (age or 0) + overdue):
                message = f"the last second copy of the {kind} arrived: {ago(copied)}"
                fix = "run `clustergen backup`, which says why"
                yield warning("backup-not-copied", message, fix, nodes=[keeper])


def report_on(site: Site, groups: Groups, seen: Mapping[str, Upkeep]) -> Report:
    findings = list(_of_backups(site, groups, seen))
    database = site.cluster.database_host
    # A host that does not answer has a finding of its own.
    is_reached = database in seen or database not in groups["slurm_database"]
    for host, one in seen.items():
        if one.lack_of_room:
            findings.append(state_not_saved(one.lack_of_room)._replace(nodes=(host,)))
        if one.full_database_disk:
            message = f"MariaDB cannot store records: {one.full_database_disk}"
            findings.append(found("database-disk-full", message)._replace(nodes=(host,)))
    complaint = next(filter(None, (one.database_complaint for one in seen.values())), None)
    if complaint and database and is_reached:
        message = f"slurmdbd does not answer: {complaint[-150:]}"
        findings.append(found("database-down", message)._replace(nodes=(database,)))
    ages = {kind: _newest(kind, hosts, seen) for kind, hosts in _makers(groups, seen).items()}
    return Report(findings, ages)


def examine(site: Site, answering: Collection[str]) -> Report:
    """`answering` are the hosts that are known to answer."""
    groups = host_groups(site)
    names = ("slurm_controllers", "slurm_database", _KEEPER.group)
    requests = {
        host: call(
            upkeep.examine,
            is_controller=host in groups["slurm_controllers"],
            uses_slurmdbd=site.config.has_database,
            has_mariadb=host in groups["slurm_mariadb"],
            scheduler=_SCHEDULER.name,
            keeper=_KEEPER.name,
        )
        for name in names
        for host in groups[name]
        if host in answering
    }
    outcomes = ask(Connection.to(site.cluster), requests, _SECONDS)
    report = report_on(site, groups, answers_in(outcomes))
    report.findings.extend(failures_in(outcomes))
    return report
