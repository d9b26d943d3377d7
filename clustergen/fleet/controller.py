"""Finds a controller that can speak for the cluster, even while the primary is down."""

from clustergen.findings import Refused
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.spec.cluster_status import ClusterStatus
from clustergen.model.cluster import Cluster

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
