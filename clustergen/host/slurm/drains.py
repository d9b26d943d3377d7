"""Keeps new jobs off the nodes and partitions that a change is about to take away."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clustergen.findings import Json
from clustergen.host.core import apply_lock
from clustergen.host.core.programs import output
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.slurm import drain_reasons, node_states, scontrol
from clustergen.host.slurm.controller import await_registration
from clustergen.host.spec.node_spec import HEALTH_REASON, HOLD_REASON, KILL_FAILED
from clustergen.host.spec.slurm_state import Job

_HELD = STATE / "held.json"


class Drained(NamedTuple):
    jobs: list[Job]  # those that exist once no more can come
    nodes: list[str]  # these and the partitions were in service until then
    partitions: list[str]


def held() -> Json:
    """What is drained for a change, and the change that was last found to cost no job."""
    nothing: Json = {"nodes": [], "partitions": {}, "cleared": None, "spared": []}
    return {**nothing, **(read_json(_HELD) or {})}


def drain(
    nodes: Sequence[str],
    partitions: Sequence[str],
    why: str,
    cleared: str | None = None,
    spared: Sequence[str] = (),
) -> Drained:
    """An admin's own drain stays.

    `cleared` is a change that costs no job, and `spared` are the jobs that run on through it.
    Both are recorded for a later apply that finds slurmctld stopped.
    """
    views, states, before = drain_reasons.nodes() or {}, scontrol.partitions(), held()
    ours = (HEALTH_REASON, "Not responding")
    free = [
        n for n in nodes if n in views and (not views[n].reason or views[n].reason.startswith(ours))
    ]
    closing = {name: states[name] for name in partitions if states.get(name) == "UP"}
    record = {
        "nodes": sorted({*before["nodes"], *free}),
        "partitions": {**before["partitions"], **closing},
        "cleared": cleared,
        "spared": list(spared),
    }
    write_json(_HELD, record)
    if free:
        drain_reasons.drain(free, f"{HOLD_REASON}{why}")
    # Under Slurm's exact words, the health check could return a node in the middle of the change.
    # On a node that was held already, the health check puts the change's own reason back.
    unheld = (n for n in nodes if n in views and n not in before["nodes"])
    if liftable := [n for n in unheld if views[n].reason == KILL_FAILED]:
        node_states.drain(liftable, f"{KILL_FAILED} (before a change)")
    for name in closing:
        output("scontrol", "update", f"partitionname={name}", "state=drain")
    return Drained(scontrol.jobs(), [n for n in free if not views[n].reason], list(closing))


@apply_lock.step()
def resume(nodes: Sequence[str], partitions: Sequence[str]) -> list[str]:
    """Of these, it returns to service the ones that clustergen itself took out."""
    views, record = drain_reasons.nodes(), held()
    states = scontrol.partitions()  # this fails if slurmctld is away, and the record then stays
    views = views or {}
    free = [n for n in nodes if n in views and views[n].reason.startswith(drain_reasons.OURS)]
    down = [name for name in free if "DOWN" in views[name].flags]  # as after a reboot
    for state, names in (("resume", down), ("undrain", [n for n in free if n not in down])):
        if names:
            drain_reasons.lift(names, state)
    for name in partitions:
        if record["partitions"].pop(name, None) and states.get(name) == "DRAIN":
            output("scontrol", "update", f"partitionname={name}", "state=up")
    left = sorted(set(record["nodes"]).intersection(views).difference(nodes))
    write_json(_HELD, {**record, "nodes": left, "cleared": None, "spared": []})
    # Slurm takes them for silent until it has pinged them again.
    await_registration([n for n in free if "NOT_RESPONDING" not in views[n].flags])
    return free
