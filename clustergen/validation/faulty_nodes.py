"""What `validate` asks of a node once it has found a fault there."""

from collections.abc import Iterator, Mapping, Sequence

from clustergen.findings import Finding, warning
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.slurm import holders
from clustergen.host.spec.finding_codes import drains
from clustergen.host.spec.node_spec import NodeSpec

_SECONDS = 45


def with_jobs(
    connection: Connection, findings: Sequence[Finding], expected: Mapping[str, NodeSpec]
) -> list[Finding]:
    """Each finding is of one node. Those that bear on jobs come back with the jobs and users."""
    nodes = {finding.nodes[0] for finding in findings if holders.bears_on_jobs(finding)}
    requests = {node: {"expected": expected[node].to_json(), "node": node} for node in nodes}
    jobs = {
        node: [holders.Holder(*holder) for holder in outcome.data["holders"]]
        for node, outcome in (
            ask(connection, "holders", requests, _SECONDS) if nodes else {}
        ).items()
        if isinstance(outcome, Reply)
    }
    return [holders.named_in(finding, jobs.get(finding.nodes[0], ())) for finding in findings]


def drain(
    connection: Connection, findings: Sequence[Finding], expected: Mapping[str, NodeSpec]
) -> Iterator[Finding]:
    """For the faults that the health check drains for, without waiting for it."""
    faults: dict[str, list[object]] = {}
    for finding in findings:
        own = expected[finding.nodes[0]]
        if drains(finding.code, own.drain_for, own.report_only):
            faults.setdefault(finding.nodes[0], []).append(finding.to_json())
    requests = {
        node: {"node": node, "findings": found, "expected": expected[node].to_json()}
        for node, found in faults.items()
    }
    for node, outcome in (
        ask(connection, "drain-faulty", requests, _SECONDS) if faults else {}
    ).items():
        if not isinstance(outcome, Reply):
            yield outcome
        elif outcome.data["log"] == [f"drain {node}"]:
            fix = (
                "fix the fault; the health check or `clustergen resume` then returns it to service"
            )
            yield warning(
                "node-drained",
                "the node is now drained, and its jobs keep running",
                fix,
                nodes=[node],
            )
        elif outcome.data["log"]:
            message = f"it could not be drained: {outcome.data['log'][0]}"
            yield Finding(
                "error", "command-failed", message, "run `clustergen drain`", nodes=(node,)
            )
