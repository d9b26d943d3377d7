"""What `validate` asks of a node once it has found a fault there."""

from collections.abc import Iterator, Mapping, Sequence

from clustergen.findings import Finding, error, warning
from clustergen.fleet.remote import Connection, Reply, answers_in, ask
from clustergen.host.agents import faults
from clustergen.host.agents.health import NodeState
from clustergen.host.slurm import holders
from clustergen.host.spec.finding_codes import drains
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.wire import call

_SECONDS = 45


def with_jobs(
    connection: Connection, findings: Sequence[Finding], expected: Mapping[str, NodeSpec]
) -> list[Finding]:
    """Each finding is of one node. Those that bear on jobs come back with the jobs and users."""
    nodes = {finding.nodes[0] for finding in findings if holders.bears_on_jobs(finding)}
    requests = {node: call(holders.of_node, node, expected[node]) for node in nodes}
    jobs = answers_in(ask(connection, requests, _SECONDS))
    return [holders.named_in(finding, jobs.get(finding.nodes[0], ())) for finding in findings]


def drain(
    connection: Connection, findings: Sequence[Finding], expected: Mapping[str, NodeSpec]
) -> Iterator[Finding]:
    """For the faults that the health check drains for, without waiting for it."""
    by_node: dict[str, list[Finding]] = {}
    for finding in findings:
        own = expected[finding.nodes[0]]
        if drains(finding.code, own.drain_for, own.report_only):
            by_node.setdefault(finding.nodes[0], []).append(finding)
    requests = {node: call(faults.drain, node, by_node[node], expected[node]) for node in by_node}
    for node, outcome in ask(connection, requests, _SECONDS).items():
        if not isinstance(outcome, Reply):
            yield outcome
        elif outcome.answer.state is NodeState.DRAIN:
            message = "the node is now drained, and its jobs keep running"
            fix = (
                "fix the fault; the health check or `clustergen resume` then returns it to service"
            )
            yield warning("node-drained", message, fix, nodes=[node])
        elif outcome.answer.log:
            message = f"it could not be drained: {outcome.answer.log[0]}"
            yield error("command-failed", message, "run `clustergen drain`", nodes=[node])
