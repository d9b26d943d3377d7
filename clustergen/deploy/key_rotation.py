"""Carries a plan's change of a key out: stage it everywhere, then switch the controller first."""

from clustergen.findings import Finding, Refused
from clustergen.fleet.remote import Connection, ask, ask_primary
from clustergen.model.cluster import Cluster
from clustergen.planning.plan import KeySwitch

_SECONDS = 900


def stage(cluster: Cluster, switch: KeySwitch) -> None:
    """No daemon reads the new key yet, so a failure leaves the cluster as it was."""
    request = {"name": switch.name, **ask_primary(cluster, "next-key", {"name": switch.name})}
    outcomes = ask(Connection.to(cluster), "stage-key", dict.fromkeys(switch.hosts, request), 60)
    if failures := [one for one in outcomes.values() if isinstance(one, Finding)]:
        fix = "every host still runs on the old key; fix this, and run `clustergen apply`"
        raise Refused(*(failure._replace(fix=fix) for failure in failures))


def switch_to_it(cluster: Cluster, switch: KeySwitch) -> list[Finding]:
    """A host that fails here switches by itself, once the controller refuses its key."""
    connection, request = Connection.to(cluster), {"name": switch.name}
    first = {cluster.acting_controller: {**request, "is_in_charge": True}}
    for requests in (first, dict.fromkeys(switch.hosts, request)):
        outcomes = ask(connection, "switch-key", requests, _SECONDS)
        if failures := [one for one in outcomes.values() if isinstance(one, Finding)]:
            return failures
    return []
