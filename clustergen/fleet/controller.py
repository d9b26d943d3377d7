"""Finds a controller that can speak for the cluster, even while the primary is down."""

from typing import TypeVar

from clustergen.findings import Refused
from clustergen.fleet.remote import Connection, Reply, answers_in, ask
from clustergen.host.agents import reboots
from clustergen.host.slurm import node_states, scontrol
from clustergen.host.spec.cluster_status import ClusterStatus
from clustergen.host.wire import Call, call
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site

_Answer = TypeVar("_Answer")
_SECONDS = 60  # with the primary down, each of Slurm's commands first waits for it


def ask_any(
    cluster: Cluster, request: Call[_Answer], timeout: float = 4 * _SECONDS
) -> tuple[str, _Answer]:
    """The first controller on which Slurm's commands answer, and what they say."""
    connection, failures = Connection.to(cluster), []
    for host in cluster.controllers.names:
        outcome = ask(connection, {host: request}, timeout)[host]
        if isinstance(outcome, Reply):
            return host, outcome.answer
        failures.append(outcome)
    raise Refused(*failures)


def in_charge(cluster: Cluster) -> tuple[str, ClusterStatus]:
    return ask_any(cluster, call(node_states.status, _SECONDS))


def through_failover(site: Site) -> Site:
    """With slurm.full_failover, a backup stands in if it is in charge and the primary is silent."""
    cluster = site.cluster
    if not cluster.slurm.full_failover:
        return site
    (primary, *backups), connection = cluster.controllers.names, Connection.to(cluster)
    outcome = ask(connection, {primary: call(reboots.boot_id)}, _SECONDS)[primary]
    if isinstance(outcome, Reply) or outcome.code != "host-unreachable":
        return site
    requests = dict.fromkeys(backups, call(scontrol.is_in_charge))
    for host, is_in_charge in answers_in(ask(connection, requests, 2 * _SECONDS)).items():
        if is_in_charge:
            return site._replace(cluster=cluster.with_acting_controller(host))
    return site
