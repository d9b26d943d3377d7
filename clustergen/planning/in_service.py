"""Which nodes leave service by their exceptions, and which return after a drain of ours."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, warning
from clustergen.host.spec import job_risks
from clustergen.host.spec.node_spec import DOWN_REASON, HOLD_REASON
from clustergen.host.spec.observed import Observation
from clustergen.host.spec.slurm_state import Job
from clustergen.planning.changes import emptying
from clustergen.planning.plan import Drain, Options
from clustergen.rendering.desired import Desired
from clustergen.steps import Action, Step


class NodeStates(NamedTuple):
    marked_down: tuple[str, ...] = ()
    busy_down: tuple[str, ...] = ()
    resumed: tuple[str, ...] = ()
    reopened: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()


def still_busy(nodes: Sequence[str], jobs: Sequence[Job]) -> Iterator[Finding]:
    for node in nodes:
        if running := job_risks.at_risk(emptying([node]).risks, jobs):
            message = (
                f"the node is marked down, and still runs jobs: {job_risks.described(running)}"
            )
            fix = "do not power it off yet; `clustergen apply --drain` waits until they have ended"
            yield warning("node-busy", message, fix, nodes=[node])


def plan_node_states(
    desired: Desired, seen: Observation, drain: Drain, waiting: Collection[str], options: Options
) -> NodeStates:
    """`waiting` are nodes whose driver this plan does not change, though it is due."""
    controller, lines = seen.controller, desired.site.config.line_of
    reasons = {name: view.reason for name, view in (controller.nodes or {}).items()}
    if controller.nodes is None:
        reasons = dict.fromkeys(controller.held_nodes, HOLD_REASON)
    chosen = [name for name in lines if options.includes(name)]
    down = {n: lines[n].text("Reason") for n in chosen if (d := lines[n].declared) and d.down}
    ours = [name for name in chosen if reasons.get(name, "").startswith((HOLD_REASON, DOWN_REASON))]
    marked = [n for n in down if reasons.get(n) != down[n] and (n in ours or not reasons.get(n))]
    # A node that does not answer cannot be validated, so it would stay out in any case.
    staying = {*down, *waiting, *(node for finding in seen.silent for node in finding.nodes)}
    earlier = [name for name in ours if name not in staying and name not in drain.nodes]
    reopened = [name for name in controller.held_partitions if name not in drain.partitions]
    texts = (
        (marked, "drain, as the exception says"),
        (earlier, "lift the drain of an earlier apply or exception, if the node validates"),
    )
    steps = [Step(f"{hostlist.fold(n)}: {text}", Action.DRAIN, tuple(n)) for n, text in texts if n]
    steps += [
        Step(f"reopen partition {name} after an earlier apply", Action.DRAIN) for name in reopened
    ]
    return NodeStates(
        tuple(marked),
        tuple(node for finding in still_busy([*down], controller.jobs) for node in finding.nodes),
        tuple(
            n for n in dict.fromkeys((*earlier, *drain.nodes)) if n in lines and n not in staying
        ),
        (*reopened, *drain.partitions),
        tuple(steps),
    )
