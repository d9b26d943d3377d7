"""Carries a plan's change of a key out: stage it everywhere, then switch with slurmctld stopped."""

from collections.abc import Iterable

from clustergen.findings import Finding, Refused
from clustergen.fleet.remote import Connection, answers_in, ask, ask_primary, failures_in
from clustergen.fleet.replies import Answer
from clustergen.host.slurm import key_switch
from clustergen.host.wire import Call, call
from clustergen.model.cluster import Cluster
from clustergen.planning.plan import KeySwitch

_STAGE_SECONDS, _SWITCH_SECONDS = 60, 900
_NOTHING_CHANGED = "every host still runs on the old key; fix this, and run `clustergen apply`"
_HALF_SWITCHED = "slurmctld may be stopped, and jobs run on; fix this, and run `clustergen apply`"


def _ask_all(
    cluster: Cluster,
    hosts: Iterable[str],
    request: Call[Answer],
    seconds: float = _SWITCH_SECONDS,
    fix: str = _HALF_SWITCHED,
) -> dict[str, Answer]:
    outcomes = ask(Connection.to(cluster), dict.fromkeys(hosts, request), seconds)
    if failures := failures_in(outcomes):
        raise Refused(*(failure._replace(fix=fix) for failure in failures))
    return answers_in(outcomes)


def stage(cluster: Cluster, switch: KeySwitch) -> None:
    """No daemon reads the new key yet, so a failure leaves the cluster as it was."""
    key = ask_primary(cluster, call(key_switch.next_key, switch.name))
    request = call(key_switch.stage, switch.name, key)
    _ask_all(cluster, switch.hosts, request, _STAGE_SECONDS, _NOTHING_CHANGED)


def switch_to_it(cluster: Cluster, switch: KeySwitch, starts: bool = False) -> list[Finding]:
    """After a failure slurmctld stays stopped: it would end the jobs of a node on the old key.

    With `starts`, a slurmctld that was stopped before is started too.
    """
    acting, name = cluster.acting_controller, switch.name
    controllers = [acting, *(h for h in cluster.controllers.names if h in switch.hosts)]
    was_running, switched = dict[str, bool](), [acting, *switch.hosts]
    try:
        for host in reversed(controllers):  # the backups first, so that none takes over
            was_running |= _ask_all(
                cluster, [host], call(key_switch.stop_controller, host == acting)
            )
        _ask_all(cluster, [acting], call(key_switch.switch, name, is_in_charge=True))
        _ask_all(cluster, switch.hosts, call(key_switch.switch, name))
        for host in controllers:
            finish = call(
                key_switch.finish, name, host == acting, starts or was_running[host], switched
            )
            _ask_all(cluster, [host], finish)
    except Refused as refusal:
        return refusal.findings
    return []
