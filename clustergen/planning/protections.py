"""The steps that take access away, or close what has been open on a host in service."""

from collections.abc import Iterator

from clustergen.host.system.addresses import is_loopback
from clustergen.planning.changes import declared_hardware
from clustergen.rendering.roles.daemons import mariadb_address
from clustergen.rendering.roles.table import ROLES
from clustergen.services.spec import Situation
from clustergen.steps import Step, closing


def _undeclared_gpus(situation: Situation) -> Iterator[Step]:
    """New host code closes them. A card that this change takes out of the model is not named."""
    seen = situation.seen
    hosts = [host for host in situation.hosts_due("slurm_base") if seen.hosts[host].open_gpus]
    declared = declared_hardware(situation.site.config) if hosts else {}
    closed = []
    for host in (host for host in hosts if host in declared):
        state = seen.hosts[host]
        old = state.declaration or declared[host]  # a node that is being adopted has none
        before, after = (set(one.undeclared(state.open_gpus)) for one in (old, declared[host]))
        if before & after and "slurmd" in state.running:
            closed.append(host)
    yield from closing(closed, "users lose the GPUs that are not declared (or waive gpu-extra)")


def _open_database(situation: Situation) -> Iterator[Step]:
    if is_loopback(mariadb_address(situation.site)):
        text = "MariaDB listens only on loopback (accounting.database.listen)"
        yield from closing(situation.still_open("mariadb"), text)


def steps(situation: Situation) -> Iterator[Step]:
    of_services = ((spec.steps_rank, spec.steps) for spec in ROLES.values())
    ranked = [*of_services, (3, _open_database), (5, _undeclared_gpus)]
    for _, own_steps in sorted(ranked, key=lambda pair: pair[0]):
        yield from own_steps(situation)
