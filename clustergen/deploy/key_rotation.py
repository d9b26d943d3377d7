"""Carries a plan's change of a key out: stage it everywhere, then switch with slurmctld stopped."""

from collections.abc import Mapping

from clustergen.findings import Finding, Json, Refused
from clustergen.fleet.remote import Connection, Reply, ask, ask_primary
from clustergen.model.cluster import Cluster
from clustergen.planning.plan import KeySwitch

_STAGE_SECONDS, _SWITCH_SECONDS = 60, 900
_NOTHING_CHANGED = "every host still runs on the old key; fix this, and run `clustergen apply`"
_HALF_SWITCHED = "slurmctld may be stopped, and jobs run on; fix this, and run `clustergen apply`"


def _ask_all(
    cluster: Cluster,
    command: str,
    requests: Mapping[str, Json],
    seconds: float = _SWITCH_SECONDS,
    fix: str = _HALF_SWITCHED,
) -> dict[str, Json]:
    outcomes = ask(Connection.to(cluster), command, requests, seconds)
    if failures := [one for one in outcomes.values() if isinstance(one, Finding)]:
        raise Refused(*(failure._replace(fix=fix) for failure in failures))
    return {host: one.data for host, one in outcomes.items() if isinstance(one, Reply)}


def stage(cluster: Cluster, switch: KeySwitch) -> None:
    """No daemon reads the new key yet, so a failure leaves the cluster as it was."""
    request = {"name": switch.name, **ask_primary(cluster, "next-key", {"name": switch.name})}
    requests = dict.fromkeys(switch.hosts, request)
    _ask_all(cluster, "stage-key", requests, _STAGE_SECONDS, _NOTHING_CHANGED)


def switch_to_it(cluster: Cluster, switch: KeySwitch) -> list[Finding]:
    """After a failure slurmctld stays stopped: it would end the jobs of a node on the old key."""
    acting, request = cluster.acting_controller, {"name": switch.name}
    controllers = [acting, *(h for h in cluster.controllers.names if h in switch.hosts)]
    stopped: dict[str, Json] = {}
    try:
        for host in reversed(controllers):  # the backups first, so that none takes over
            stopped |= _ask_all(cluster, "stop-for-key", {host: {"is_in_charge": host == acting}})
        _ask_all(cluster, "switch-key", {acting: {**request, "is_in_charge": True}})
        _ask_all(cluster, "switch-key", dict.fromkeys(switch.hosts, request))
        for host in controllers:
            own = {"is_in_charge": host == acting, "starts": stopped[host]["was_running"]}
            _ask_all(
                cluster, "finish-key", {host: {**request, **own, "hosts": [acting, *switch.hosts]}}
            )
    except Refused as refusal:
        return refusal.findings
    return []
