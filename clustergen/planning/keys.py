"""When the controller changes to another key, every node with a job has to change with it.

A node that keeps the old key looks silent, and after SlurmdTimeout its jobs end as NODE_FAIL. This
holds for `rotate-key`, and for whichever command finishes a rotation that was interrupted.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, error, warning
from clustergen.host.spec.job_risks import Relation, Risk
from clustergen.host.spec.observed import HostState, Observation
from clustergen.host.spec.settings import KEYS
from clustergen.planning.plan import Controller, Drain, KeySwitch, Options, Plan
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles.table import KEY_ROLES, ROLES
from clustergen.steps import Action, Due, Step

_WHAT_HAPPENS = {
    "munge": "replace the munge key on every host, while slurmctld is stopped",
    "slurm": "replace slurm.key, and restart Slurm's daemons on every host",
    "jwt": "replace the JWT key, which ends every token, and restart slurmctld and slurmdbd",
}


class KeyChange(NamedTuple):
    step: Step
    drain: Drain
    switch: KeySwitch | None  # None: the controller's file is gone, and its role makes a new one


def stored(state: HostState, name: str) -> str | None:
    """The digest of the key in the host's file."""
    return state.munge_key if name == "munge" else state.secrets.get(KEYS[name])


def holders(desired: Desired, name: str) -> Sequence[str]:
    return desired.groups[ROLES[KEY_ROLES[name]].group]


def _drain(desired: Desired, seen: Observation, reached: set[str]) -> Drain:
    """No job starts meanwhile. Marked down, silent, unmanaged or dynamic nodes are not reached."""
    nodes = dict.fromkeys((*desired.site.config.line_of, *(seen.controller.nodes or ())))
    missed = tuple(node for node in nodes if node not in reached)
    risks = (Risk(Relation.RUNNING_ON, missed),) if missed else ()
    return Drain(tuple(nodes), (), risks)


def changes(desired: Desired, seen: Observation, due: Due, options: Options) -> Iterator[KeyChange]:
    primary = seen.hosts[desired.primary]
    for name, role in KEY_ROLES.items():
        if desired.primary not in holders(desired, name) or ROLES[role].part not in options.parts:
            continue
        is_staged = name == options.rotated_key or name in primary.staged_keys
        # The record of a key that was withdrawn stays, and says nothing of its new role.
        loaded = primary.loaded_keys.get(name) if role in primary.receipts else None
        was_replaced = loaded not in (None, stored(primary, name))
        if not (is_staged or (was_replaced and any(its == role for _, its in due))):
            continue
        others = [h for h in holders(desired, name) if h in seen.hosts and h != desired.primary]
        drain = Drain() if name == "jwt" else _drain(desired, seen, {desired.primary, *others})
        text = _WHAT_HAPPENS[name]
        if name != options.rotated_key:
            text = f"finish an interrupted rotation: {text}"
        if drain.risks:
            text += f"; {hostlist.fold(drain.risks[0].names)} cannot get the new key"
        # A host that has yet to be set up gets the key from its role.
        ready = tuple(host for host in others if role in seen.hosts[host].receipts)
        switch = KeySwitch(name, ready) if stored(primary, name) else None
        yield KeyChange(Step(text, Action.RESTART), drain, switch)


def finishing_first(change: KeyChange, controller: Controller) -> Plan:
    """The rotation has left slurmctld stopped, and only slurmctld knows what the rest would end."""
    text = "start slurmctld on the files that it has, and then plan the rest of the change"
    return Plan(
        (change.step, Step(text, Action.RESTART)),
        controller=controller._replace(activation=None),
        key_switch=change.switch,
        only_finishes_rotation=True,
    )


def refusals(
    desired: Desired, seen: Observation, name: str, is_converged: bool
) -> Iterator[Finding]:
    """Why a rotation does not begin."""
    cluster = desired.site.cluster
    in_use = [key for key in KEYS if holders(desired, key)]
    is_foreign = name == "munge" and desired.site.config.uses_slurm_key
    has_others_nodes = cluster.dynamic_nodes or not all(g.managed for g in cluster.nodes.values())
    if name not in in_use or is_foreign:
        message = f"clustergen keeps no {name} key for {cluster.name}"
        yield error("key-not-rotated", message, f"name {' or '.join(in_use)}")
    elif name != "jwt" and has_others_nodes:
        message = "nodes that `apply` does not manage would keep the old key, and lose their jobs"
        yield error("key-not-rotated", message, "replace it by hand, with their image")
    elif seen.silent:
        message = "this host does not answer, so it would keep the old key and lose its jobs"
        nodes = [node for finding in seen.silent for node in finding.nodes]
        fix = "bring it back, or mark it down under exceptions"
        yield error("key-not-rotated", message, fix, nodes=nodes)
    elif not is_converged or seen.controller.nodes is None:
        message = "the cluster differs from the model"
        yield error("key-not-rotated", message, "run `clustergen apply` first")


def keys_in_use(seen: Observation, switch: KeySwitch | None) -> tuple[str, ...]:
    """As name:digest. A key that a package has just made on a bare host does not count.

    Nor does one that this plan replaces: the new key, which no backup has, stands in for it.
    """
    digests = (
        f"{name}:{'new' if switch and switch.name == name else stored(state, name)}"
        for state in seen.hosts.values()
        for name, role in KEY_ROLES.items()
        if role in state.receipts and stored(state, name)
    )
    return tuple(sorted(set(digests)))


def of_a_restore(desired: Desired, seen: Observation) -> Iterator[Finding]:
    for name, role in KEY_ROLES.items():
        if holders(desired, name) and not any(role in s.receipts for s in seen.hosts.values()):
            message = f"no host has the {name} key any more, so the backup's key comes back"
            fix = f"if you rotated that key after the backup, run `clustergen rotate-key {name}`"
            yield warning("key-restored", message, fix)
