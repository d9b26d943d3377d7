"""`repair`: asks the controller to repair nodes, and follows each repair to its end.

The controller carries a repair on by itself, so this command can be interrupted.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from clustergen.findings import BadUsage, Finding, Refused, error, fold_nodes, warning
from clustergen.fleet.controller import ask_any, in_charge
from clustergen.fleet.remote import Connection, ask, failures_in
from clustergen.host.agents import snapshot
from clustergen.host.repair import keeper, worker
from clustergen.host.spec import repairs
from clustergen.host.spec.cluster_status import ClusterStatus
from clustergen.host.spec.node_spec import DOWN_REASON, HOLD_REASON, REBOOT_REASON
from clustergen.host.spec.repairs import Repair, Stage
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.operations import drain_and_resume
from clustergen.operations.drain_and_resume import Done

_SSH_SECONDS = 60
_MOST_SILENT_TURNS = 20  # enough for a backup controller to take over
_FIXES = {
    HOLD_REASON: "finish the change with `clustergen apply`",
    DOWN_REASON: "remove the node's exception, and run `clustergen apply`",
    REBOOT_REASON: "wait for `clustergen reboot`; if it has ended, run `clustergen resume`",
}


def _obstacles(site: Site, nodes: Sequence[str], status: ClusterStatus) -> Iterator[Finding]:
    yield from drain_and_resume.unknown_to_slurm(nodes, status)
    for node in (node for node in nodes if node in status.nodes):
        view, group = status.nodes[node].view, site.config.line_of[node].group
        fix = next((f for prefix, f in _FIXES.items() if view.reason.startswith(prefix)), None)
        if fix:
            yield error(
                "not-repaired", f"the node is out for this: {view.reason}", fix, nodes=[node]
            )
        elif group in site.cluster.nodes and not site.cluster.nodes[group].managed:
            message = "clustergen does not manage this node"
            yield error("not-repaired", message, "repair it by hand", nodes=[node])
        elif repairs.stage_in(view.reason) not in repairs.UNDER_WAY and view.flags & keeper.SILENT:
            message = f"its slurmd has not registered: it is {view.state}"
            fix = "see `systemctl status slurmd` there, or run `clustergen reboot`"
            yield error("not-repaired", message, fix, nodes=[node])


def _outcome(node: str, repair: Repair) -> Iterator[Finding]:
    if repair.stage is Stage.HELD:
        message = f"the node is held for a person: {repair.note}; {repair.cause}"
        yield error("not-repaired", message, repairs.fix_for(repair.reason), nodes=[node])
    elif repair.stage is Stage.ENDED:
        message = f"the repair has stopped, because {repair.note}"
        yield error("not-repaired", message, "see `clustergen status`", nodes=[node])
    elif repair.persons_reason:
        message = f"the node stays out for its own reason: {repair.persons_reason}"
        yield warning("node-drained", message, "run `clustergen resume`", nodes=[node])


def _turns(site: Site, nodes: Sequence[str]) -> Iterator[Mapping[str, Repair]]:
    yield ask_any(site.cluster, call(keeper.turn, nodes))[1]
    silent = 0
    for _ in drain_and_resume.pauses():
        try:
            yield ask_any(site.cluster, call(keeper.turn))[1]
            silent = 0
        except Refused:
            silent += 1
            if silent > _MOST_SILENT_TURNS:
                raise


def repair(site: Site, hosts: str, tell: Callable[[str], None]) -> Done:
    nodes, connection = drain_and_resume.compute_nodes(site, hosts), Connection.to(site.cluster)
    drain_and_resume.refuse_servers(site, nodes)
    if site.cluster.slurm.health_mode == "off":
        message = "a repair needs the health check, and slurm.health_check is off"
        raise BadUsage.of(
            "bad-usage", message, "set it to drain or report, and run `clustergen apply`"
        )
    findings = list(_obstacles(site, nodes, in_charge(site.cluster)[1]))
    nodes = [node for node in nodes if not any(node in one.nodes for one in findings)]
    looks = dict.fromkeys(nodes, call(worker.report_now))
    findings += failures_in(ask(connection, looks, _SSH_SECONDS))
    nodes = [node for node in nodes if not any(node in one.nodes for one in findings)]
    repaired, said = [], dict[str, str]()
    for latest in _turns(site, nodes) if nodes else ():
        for node, one in [(node, latest[node]) for node in nodes]:
            line = f"{node}: {one.stage}: {one.note}"
            if one.stage in (*repairs.OVER, Stage.HELD):
                nodes.remove(node)
                findings += _outcome(node, one)
                repaired += [node] if one.stage is Stage.REPAIRED else []
            elif line != said.get(node) and one.note != repairs.ABOUT_TO_START:
                tell(line)
            said[node] = line
        if not nodes:
            break
        # The health check would do this too, in its own time. A node that is booting is silent.
        ordered = [node for node in nodes if latest[node].stage in repairs.ORDERS]
        ask(connection, dict.fromkeys(ordered, call(snapshot.start_the_worker)), 10)
    return Done(repaired, fold_nodes(findings))
