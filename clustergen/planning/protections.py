"""The steps that close what has been open on a host in service. Each names its field."""

from collections.abc import Collection, Iterator, Sequence

from clustergen import hostlist
from clustergen.host.spec.observed import Observation
from clustergen.host.system.addresses import is_loopback
from clustergen.model.monitoring import ANY_SCRAPER
from clustergen.planning.changes import declared_hardware
from clustergen.planning.plan import ACCESS, INSTALL, WITHDRAW, WRITE, Step
from clustergen.planning.roles import Due
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles.access import hosts_with_limited_logins
from clustergen.rendering.roles.daemons import mariadb_address


def _hosts(due: Due, role: str) -> list[str]:
    return [host for (host, its), work in due.items() if its == role and work.action != WITHDRAW]


def _closing(hosts: Sequence[str], text: str) -> Iterator[Step]:
    if hosts:
        yield Step(f"{hostlist.fold(hosts)}: {text}", WRITE, tuple(hosts), loses=ACCESS)


def _services(desired: Desired, seen: Observation, due: Due) -> Iterator[Step]:
    def still_open(role: str) -> list[str]:
        return [host for host in _hosts(due, role) if role in seen.hosts[host].open_to_all]

    monitoring = desired.site.cluster.monitoring
    limited = set(hosts_with_limited_logins(desired.site, desired.groups))
    yield from _closing(
        [host for host in still_open("sssd") if host in limited],
        "from the directory, only the accounts' users and the admins of node_login can log in, "
        "and only the admins where there are no logins or jobs (directory.login)",
    )
    if monitoring.prometheus_listen == "127.0.0.1":
        text = "Prometheus listens only on loopback (monitoring.prometheus_listen)"
        yield from _closing(still_open("prometheus"), text)
    if ANY_SCRAPER not in monitoring.scrapers:
        text = "the node exporter answers only its scraper (monitoring.scrapers)"
        yield from _closing(still_open("node_exporter"), text)
    if is_loopback(mariadb_address(desired.site)):
        text = "MariaDB listens only on loopback (accounting.database.listen)"
        yield from _closing(still_open("mariadb"), text)


def _node_logins(desired: Desired, seen: Observation, due: Due) -> Iterator[Step]:
    """An admin who writes needs_job has asked for just this.

    Where other nodes have it already, the admin has agreed before, and this node has been away.
    """
    was_agreed = any("node_login" in state.receipts for state in seen.hosts.values())
    if was_agreed or desired.site.cluster.node_login.needs_job is not None:
        return
    hosts = [
        host for host in _hosts(due, "node_login") if due[host, "node_login"].action == INSTALL
    ]
    in_service = [
        host
        for host in hosts
        if "slurmd" in seen.hosts[host].running
        # With this host code and no record yet, it is a first apply that was interrupted.
        if seen.controller.history.applied or (host, "slurm_base") in due
    ]
    text = "only admins, and users with a job on the node, can log in (node_login.needs_job)"
    yield from _closing(in_service, text)


def _undeclared_gpus(desired: Desired, seen: Observation, due: Due) -> Iterator[Step]:
    """New host code closes them. A card that this change takes out of the model is not named."""
    hosts = [host for host in _hosts(due, "slurm_base") if seen.hosts[host].open_gpus]
    declared = declared_hardware(desired.site.config) if hosts else {}
    closed = []
    for host in (host for host in hosts if host in declared):
        state = seen.hosts[host]
        old = state.declaration or declared[host]  # a node that is being adopted has none
        before, after = (set(one.undeclared(state.open_gpus)) for one in (old, declared[host]))
        if before & after and "slurmd" in state.running:
            closed.append(host)
    yield from _closing(closed, "users lose the GPUs that are not declared (or waive gpu-extra)")


def unverified_mail(desired: Desired, seen: Observation, written: Collection[str]) -> list[str]:
    """The controllers that begin to verify the relay. `written` get the new settings."""
    mail = desired.site.cluster.notices.mail
    hosts = desired.groups["slurm_controllers"] if mail and mail.is_verified else ()
    return [host for host in hosts if host in written and "mail" in seen.hosts[host].open_to_all]


def steps(desired: Desired, seen: Observation, due: Due) -> Iterator[Step]:
    yield from _services(desired, seen, due)
    yield from _node_logins(desired, seen, due)
    yield from _undeclared_gpus(desired, seen, due)
    if hosts := unverified_mail(desired, seen, set(_hosts(due, "slurm_config"))):
        text = "mail goes only to a relay that verifies (notices.mail.verify_certificate)"
        yield Step(f"{hostlist.fold(hosts)}: {text}", WRITE, tuple(hosts))
