"""Whether nodes may be rebooted now. A node boots on whatever files and keys are on its disk."""

from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, error
from clustergen.host.spec.node_spec import HOLD_REASON
from clustergen.host.spec.observed import Observation
from clustergen.planning import repairs
from clustergen.planning.changes import emptying
from clustergen.planning.plan import Plan
from clustergen.rendering.desired import Desired
from clustergen.steps import Action, Step


def _refusals(desired: Desired, seen: Observation, nodes: tuple[str, ...]) -> Iterator[Finding]:
    views, head = seen.controller.nodes or {}, seen.hosts.get(desired.primary)
    states = {node: seen.hosts[node] for node in nodes if node in seen.hosts}
    unfinished = [
        node
        for node, state in states.items()
        if state.open_change
        or state.staged_keys
        or (head and head.staged_keys)
        or (node in views and views[node].reason.startswith(HOLD_REASON))
    ]
    if unfinished:
        message = "the node was not rebooted, because a change of the cluster is unfinished"
        yield error("not-rebooted", message, "run `clustergen apply` first", nodes=unfinished)


def plan_reboot(desired: Desired, seen: Observation, nodes: tuple[str, ...]) -> Plan:
    return Plan(
        steps=(Step(f"{hostlist.fold(nodes)}: reboot between jobs", Action.REBOOT, nodes),),
        findings=(*_refusals(desired, seen, nodes), *repairs.refusals(seen, nodes)),
        silent=tuple(seen.silent),
        drain=emptying(nodes),
    )
