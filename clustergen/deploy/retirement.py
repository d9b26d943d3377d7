"""Takes the keys from the hosts that have left the model, once the change is final."""

from collections.abc import Iterator, Mapping, Sequence

from clustergen.deploy.events import Play, Status, Task
from clustergen.findings import Finding
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.changes import retirement
from clustergen.host.wire import call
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
    requests = {host: call(retirement.remove_secrets) for host, _ in former}
    for host, reply in ask(connection, requests, 600).items():
        if not isinstance(reply, Reply):
            yield keeps_the_key(desired, (host,), f"its removal failed: {reply.message}")
            continue
        changes.append(Task(Play(_TASK), _TASK, host, Status.CHANGED))
        if folder := reply.answer:
            yield keeps_the_key(desired, (host,), f"the backups in {folder} stay")
