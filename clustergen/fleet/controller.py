"""Finds a controller that can speak for the cluster, even while the primary is down."""

from clustergen.findings import Refused
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.spec.cluster_status import ClusterStatus
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site

_SECONDS = 60  # with the primary down, each of Slurm's commands first waits for it


def in_charge(cluster: Cluster) -> tuple[str, ClusterStatus]:
    """The first host on which Slurm's commands answer, and what they say."""
    connection, failures = Connection.to(cluster), []
    for host in cluster.controllers.names:
        outcome = ask(connection, "status", {host: {"timeout": _SECONDS}}, 4 * _SECONDS)[host]
        if isinstance(outcome, Reply):
            return host, ClusterStatus.from_json(outcome.data)
        failures.append(outcome)
    raise Refused(*failures)


def through_failover(site: Site) -> Site:
    """With slurm.full_failover, a backup stands in if it is in charge and the primary is silent."""
    cluster = site.cluster
    if not cluster.slurm.full_failover:
        return site
    (primary, *backups), connection = cluster.controllers.names, Connection.to(cluster)
    outcome = ask(connection, "boot-id", {primary: {}}, _SECONDS)[primary]
    if isinstance(outcome, Reply) or outcome.code != "host-unreachable":
        return site
    for host, reply in ask(connection, "in-charge", {h: {} for h in backups}, 2 * _SECONDS).items():
        if isinstance(reply, Reply) and reply.data["in_charge"]:
            return site._replace(cluster=cluster.with_acting_controller(host))
    return site
