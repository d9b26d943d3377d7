"""`drain` and `resume`: takes nodes out of service, and returns those that validate."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import BadUsage, Finding, Severity, error, fold_nodes, warning
from clustergen.fleet.controller import in_charge
from clustergen.fleet.remote import Connection, ask, ask_one, failures_in
from clustergen.host.agents import faults as node_faults
from clustergen.host.slurm import node_states
from clustergen.host.spec import job_risks, repairs
from clustergen.host.spec.cluster_status import ClusterStatus
from clustergen.host.spec.node_spec import DOWN_REASON, HOLD_REASON
from clustergen.host.spec.slurm_state import Job, NodeView
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.planning.changes import declared_hardware
from clustergen.validation import deep
from clustergen.validation.validate import chosen_hosts, validate

_LONGEST_PAUSE = 30


class Done(NamedTuple):
    nodes: list[str]  # those that the command acted on
    findings: list[Finding]
    jobs: Sequence[Job] = ()  # that still run on them


def compute_nodes(site: Site, hosts: str) -> list[str]:
    names = chosen_hosts(site, hosts)
    if others := [name for name in names if name not in site.config.line_of]:
        message = f"{hostlist.fold(others)} is not a compute node"
        raise BadUsage.of("unknown-node", message, "name only nodes or node groups")
    return names


def refuse_servers(site: Site, nodes: Sequence[str]) -> None:
    if needed := [node for node in nodes if node in site.cluster.servers]:
        message = f"{hostlist.fold(needed)} also serves the rest of the cluster"
        fix = "drain it with `clustergen drain --wait`, reboot it by hand, and resume it"
        raise BadUsage.of("bad-usage", message, fix)


def jobs_on(status: ClusterStatus, nodes: Sequence[str]) -> list[Job]:
    wanted = set(nodes)
    return [job for job in status.jobs if not wanted.isdisjoint(hostlist.expand(job.nodes))]


def pauses() -> Iterator[None]:
    """Sleeps a little longer before each turn."""
    pause = 1.0
    while True:
        time.sleep(pause)
        yield
        pause = min(pause * 1.3, _LONGEST_PAUSE)


def unknown_to_slurm(nodes: Sequence[str], status: ClusterStatus) -> Iterator[Finding]:
    if unknown := [node for node in nodes if node not in status.nodes]:
        message = "the running controller does not know this node"
        yield error("controller-view", message, "run `clustergen apply`", nodes=unknown)


def drain(site: Site, hosts: str, reason: str, wait: bool, tell: Callable[[str], None]) -> Done:
    """The admin's reason replaces any other, so that nothing but `resume` lifts the drain."""
    nodes = compute_nodes(site, hosts)
    head, before = in_charge(site.cluster)
    findings = list(unknown_to_slurm(nodes, before))
    nodes = [node for node in nodes if node in before.nodes]
    for node in nodes:
        if (old := before.nodes[node].view.reason) not in ("", reason):
            message, fix = (
                f"the node was already out of service, for this reason: {old}",
                "fix that too before you resume the node",
            )
            findings.append(warning("node-drained", message, fix, nodes=[node]))
    if nodes:
        ask_one(Connection.to(site.cluster), head, call(node_states.drain, nodes, reason))
    turns, awaited = pauses(), 0
    while (jobs := jobs_on(in_charge(site.cluster)[1], nodes)) and wait:
        if len(jobs) != awaited:
            tell(f"waiting for jobs {job_risks.described(jobs)}")
        awaited = len(jobs)
        next(turns)
    return Done(nodes, fold_nodes(findings), jobs)


def _obstacle(node: str, view: NodeView) -> Finding | None:
    if view.reason.startswith(HOLD_REASON):
        message = f"an unfinished `apply` has drained this node ({view.reason})"
        return error("not-resumed", message, "run `clustergen apply`", nodes=[node])
    if view.reason.startswith(DOWN_REASON):
        fix = "remove its exception from the model, and run `clustergen apply`"
        return error("not-resumed", "cluster.yaml marks this node as down", fix, nodes=[node])
    if repairs.stage_in(view.reason) in repairs.UNDER_WAY:
        message = f"the node is being repaired ({view.reason})"
        return error("not-resumed", message, repairs.fix_for(view.reason), nodes=[node])
    if view.flags & {"NOT_RESPONDING", "INVALID_REG"}:
        fix = "see `systemctl status slurmd` there, and restart it"
        return error(
            "not-resumed", f"its slurmd has not registered: it is {view.state}", fix, nodes=[node]
        )
    return None


def faults_of(site: Site, nodes: Sequence[str], timeout: float) -> tuple[list[Finding], set[str]]:
    """What `validate` finds, but for their being out; and the nodes that it keeps out."""
    verdict = validate(site, ",".join(nodes), timeout)
    findings = [f for f in verdict.findings if f.code not in ("node-drained", "node-unavailable")]
    # A controller that is away does not make a node unfit, as long as another is in charge.
    findings = [f for f in findings if not f.nodes or not set(f.nodes).isdisjoint(nodes)]
    faulty = {node for f in findings if f.severity == Severity.ERROR for node in f.nodes or nodes}
    return findings, faulty | set(nodes).difference(verdict.nodes)


def return_to_service(site: Site, head: str, views: Mapping[str, NodeView], timeout: float) -> Done:
    """Of these nodes, the ones that validate and whose reason has not changed meanwhile."""
    findings = list(filter(None, map(_obstacle, views, views.values())))
    nodes = [node for node in views if not any(node in finding.nodes for finding in findings)]
    if not nodes:
        return Done([], fold_nodes(findings))
    faults, faulty = faults_of(site, nodes, timeout)
    reasons = {node: views[node].reason for node in nodes if node not in faulty}
    resumed = ask_one(Connection.to(site.cluster), head, call(node_states.resume, reasons))
    for node in (node for node in nodes if node not in resumed):
        why = "it has the errors above" if node in faulty else "its reason has just changed"
        fix = "fix what is wrong, and run `clustergen resume`"
        faults.append(
            error("not-resumed", f"the node was not resumed, because {why}", fix, nodes=[node])
        )
    return Done(resumed, fold_nodes([*findings, *faults]))


def _forget_faults(site: Site, nodes: Sequence[str], timeout: float) -> list[Finding]:
    declared = declared_hardware(site.config)
    requests = {node: call(node_faults.forget, declared[node], timeout) for node in nodes}
    return failures_in(ask(Connection.to(site.cluster), requests, timeout + 30))


def _still_failing(
    site: Site, views: Mapping[str, NodeView], status: ClusterStatus, tell: Callable[[str], None]
) -> list[Finding]:
    """Only the test that found a fault can show that it is gone."""
    tests = deep.failed_tests(site, {node: view.reason for node, view in views.items()})
    idle = {node: test for node, test in tests.items() if not jobs_on(status, [node])}
    for node, test in idle.items():
        tell(f"{node}: running the test {test} again")
    findings = list(deep.run_again(site, idle)) if idle else []
    failing = {node for finding in findings for node in finding.nodes}
    for node in (node for node in tests if node in failing or node not in idle):
        why = (
            "it has not passed its deep test"
            if node in idle
            else "its jobs keep its deep test from running"
        )
        fix = "run `clustergen resume` again when that has changed, or add --forget-faults"
        findings.append(
            error("not-resumed", f"the node was not resumed, because {why}", fix, nodes=[node])
        )
    return findings


def resume(
    site: Site, hosts: str, forget_faults: bool, timeout: float, tell: Callable[[str], None]
) -> Done:
    nodes = compute_nodes(site, hosts)
    head, status = in_charge(site.cluster)
    findings = list(unknown_to_slurm(nodes, status))
    views = {node: status.nodes[node].view for node in nodes if node in status.nodes}
    if forget_faults:
        findings += _forget_faults(site, [n for n in views if not _obstacle(n, views[n])], timeout)
    out = {node: view for node, view in views.items() if view.is_out}
    failing = [] if forget_faults else _still_failing(site, out, status, tell)
    kept_out = {node for finding in failing for node in finding.nodes}
    out = {node: view for node, view in out.items() if node not in kept_out}
    findings += failing
    done = return_to_service(site, head, out, timeout)
    return Done(done.nodes, fold_nodes([*findings, *done.findings]))
