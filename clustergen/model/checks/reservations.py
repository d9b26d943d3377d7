"""Reservations that Slurm would refuse, or that nobody could use."""

import datetime
import itertools
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, did_you_mean, error
from clustergen.host.spec.reservations import PERIODS
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.reservations import nodes_of
from clustergen.slurm.config import SlurmConfig


def times(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, one in cluster.reservations.items():
        length = one.ends - one.start
        if (one.end is None) == (one.duration is None):
            message = f"reservation {name} needs either end or duration"
            fix, field = "set one of the two", "start"
        elif length < datetime.timedelta(minutes=1):
            message = f"reservation {name} does not end at least a minute after its start"
            fix, field = "correct the time", "end" if one.end else "duration"
        elif one.repeat and length >= PERIODS[one.repeat]:
            message = f"reservation {name} repeats {one.repeat}, and would not have ended by then"
            fix, field = "shorten it, or remove repeat", "repeat"
        else:
            continue
        place = cluster.place("reservations", name, field)
        yield error("reservation-time", message, fix, place)


def names(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, one in cluster.reservations.items():
        place = cluster.place("reservations", name)
        if unknown := [node for node in nodes_of(cluster, one) if node not in config.line_of]:
            fix = did_you_mean(unknown[0], list(cluster.nodes), "name groups or hosts under nodes")
            yield error("unknown-node", f"{hostlist.fold(unknown)} is no node", fix, place)
        for account in (a for a in one.accounts if cluster.accounts and a not in cluster.accounts):
            fix = did_you_mean(account, list(cluster.accounts), "add it there")
            yield error("unknown-account", f"{account} is not under accounts", fix, place)
        if not (one.users or one.accounts or one.maintenance):
            fix = "set users, accounts or maintenance"
            yield error("needs-other-field", f"nobody may use reservation {name}", fix, place)


def overlaps(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """Only a maintenance window may lie over another reservation."""
    plain = {
        name: (one, set(nodes_of(cluster, one) or config.line_of))
        for name, one in cluster.reservations.items()
        if not one.maintenance
    }
    for earlier, later in itertools.combinations(plain, 2):
        (one, nodes), (other, others) = plain[earlier], plain[later]
        if one.start < other.ends and other.start < one.ends and nodes & others:
            message = f"reservations {earlier} and {later} have the same nodes at the same time"
            place = cluster.place("reservations", later)
            yield error("reservation-time", message, "give them other nodes or times", place)


CHECKS = (times, names, overlaps)
