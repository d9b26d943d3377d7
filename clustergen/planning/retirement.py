"""The hosts that have left the model, and must not keep the cluster's keys."""

from collections.abc import Iterator, Mapping

from clustergen import hostlist
from clustergen.findings import Finding, warning
from clustergen.host.spec.observed import HostState, Observation
from clustergen.host.spec.settings import KEYS
from clustergen.planning import keys
from clustergen.rendering.desired import Desired
from clustergen.steps import Action, Step


def former_hosts(desired: Desired, seen: Observation) -> dict[str, str]:
    """By name, with their addresses."""
    cluster, history = desired.site.cluster, seen.controller.history
    present = set(cluster.all_hosts)
    hosts = history.hosts.items() if cluster.offboarding.hosts else ()
    return {host: address for host, address in hosts if host not in present}


def holding_keys(
    desired: Desired, seen: Observation, leaving: Mapping[str, HostState]
) -> Iterator[str]:
    """Not one that is still in the cluster under another name, or now serves another cluster."""
    ours = {key for state in seen.hosts.values() for key in _keys_of(state)}
    declared = set(desired.site.cluster.all_hosts)  # with those that are marked down
    present = {state.boot_id for state in seen.hosts.values()} - {""}
    for host, state in leaving.items() if desired.site.cluster.offboarding.hosts else ():
        if host not in declared and state.boot_id not in present and ours & _keys_of(state):
            yield host


def _keys_of(state: HostState) -> set[str]:
    return set(filter(None, (keys.stored(state, name) for name in KEYS)))


def step(hosts: tuple[str, ...]) -> Step:
    text = "stop Slurm and munge, and remove the cluster's keys and passwords"
    return Step(f"{hostlist.fold(hosts)}: {text}", Action.WRITE, hosts)


def keeps_the_key(desired: Desired, hosts: tuple[str, ...], cause: str) -> Finding:
    message = f"this host has left the model, and still holds the cluster's key, as {cause}"
    fix = f"after this change, run `clustergen rotate-key {desired.site.cluster.slurm.auth}`"
    return warning("key-left-behind", message, fix, nodes=hosts)
