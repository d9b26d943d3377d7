"""The model's reservations, in the words of scontrol."""

from clustergen import hostlist
from clustergen.host.spec.reservations import Wanted
from clustergen.model.cluster import Cluster
from clustergen.model.reservations import Reservation


def nodes_of(cluster: Cluster, one: Reservation) -> list[str]:
    """Empty for all nodes, also those that come later."""
    names = one.nodes.names if one.nodes and one.nodes.upper() != "ALL" else []
    return cluster.hosts_among(names)


def reservations_of(cluster: Cluster) -> dict[str, Wanted]:
    return {
        name: Wanted(
            start=one.start.isoformat(),
            end=one.ends.isoformat(),
            nodes=hostlist.fold(nodes_of(cluster, one)) or "ALL",
            users=",".join(one.users or ([] if one.accounts else ["root"])),
            accounts=",".join(one.accounts),
            repeat=one.repeat or "",
            maintenance=one.maintenance,
        )
        for name, one in cluster.reservations.items()
    }
