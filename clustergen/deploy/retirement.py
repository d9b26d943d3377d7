"""Takes the keys from the hosts that have left the model, once the change is final."""

from collections.abc import Iterator, Mapping, Sequence

from clustergen.deploy.events import Play, Task
from clustergen.findings import Finding
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.model.cluster import Cluster
from clustergen.planning.retirement import keeps_the_key
from clustergen.rendering.desired import Desired

_TASK = "Remove the cluster's keys and passwords"


def connection_with(cluster: Cluster, former: Mapping[str, str]) -> Connection:
    """It also reaches hosts whose addresses the model no longer has."""
    connection = Connection.to(cluster)
    known = {host: address for host, address in former.items() if address != host}
    return connection._replace(addresses={**known, **connection.addresses})


def remove_keys(
    desired: Desired, former: Sequence[tuple[str, str]], changes: list[Task]
) -> Iterator[Finding]:
    """Adds to `changes`."""
    if not former:
        return
    connection = connection_with(desired.site.cluster, dict(former))
    for host, reply in ask(connection, "retire", {host: {} for host, _ in former}, 600).items():
        if not isinstance(reply, Reply):
            yield keeps_the_key(desired, (host,), f"its removal failed: {reply.message}")
            continue
        changes.append(Task(Play(_TASK), _TASK, host, "changed"))
        if folder := reply.data["backups"]:
            yield keeps_the_key(desired, (host,), f"the backups in {folder} stay")
