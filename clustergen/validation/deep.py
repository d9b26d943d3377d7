"""`validate --deep`: has a controller run the active tests."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, Json, fold_nodes, warning
from clustergen.fleet.controller import in_charge
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.agents.deep.jobs import run_here
from clustergen.host.agents.deep.runner import run_tests
from clustergen.host.spec.deep_plan import NCCL_PAIRS, DeepPlan
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.repairs import failed_test_in
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.model.lowering.deep_plan import deep_plan_of, drained_codes


class Tested(NamedTuple):
    findings: list[Finding]
    tests: list[Json]  # each that gave a result, with its nodes and its figures

    def figures(self) -> Iterator[str]:
        """The range of each, from which an admin can choose floors."""
        values: dict[tuple[str, str, str, str], list[float]] = {}
        for test in self.tests:
            for figure in test["figures"]:
                key = (test["group"], test["test"], figure["name"], figure["unit"])
                values.setdefault(key, []).append(figure["value"])
        for (group, name, figure, unit), own in values.items():
            spread = f"median {statistics.median_high(own):g}, from {min(own):g} to {max(own):g}"
            yield f"{group}, {name}, {figure} in {unit}: {spread}"


def _longest(plan: DeepPlan) -> float:
    """In seconds, if every job ran to its limit, and one after the other."""
    each = [
        (plan.minutes(test) + 11) * 60 * len(target.nodes) * (2 if test == NCCL_PAIRS else 1)
        for target in plan.targets
        for test in target.tests
    ]
    return min(sum(each) + 60, 7 * 86400)


def run_deep(site: Site, nodes: Sequence[str], drain: bool, tell: Callable[[str], None]) -> Tested:
    plan, findings = deep_plan_of(site.cluster, site.config, set(nodes))
    plan = plan._replace(drain_for=drained_codes(site.cluster, is_asked=drain))
    connection = Connection.to(site.cluster)
    head, _ = in_charge(site.cluster)
    for target in plan.targets:
        tests = ", ".join(target.tests) or "no test applies"
        tell(f"testing {hostlist.fold(target.nodes)}, where idle, in {target.partition}: {tests}")
    outcome = ask(connection, {head: call(run_tests, plan)}, _longest(plan))[head]
    if not isinstance(outcome, Reply):
        return Tested([outcome], [])
    findings += outcome.answer.findings
    if drained := outcome.answer.drained:
        fix = "when it is repaired, run `clustergen resume`, which repeats a test that has failed"
        findings.append(warning("node-drained", "the node is now drained", fix, nodes=drained))
    return Tested(fold_nodes(findings), outcome.answer.tests)


def failed_tests(site: Site, reasons: Mapping[str, str]) -> dict[str, str]:
    """The test that each drained node has to pass again.

    One node cannot repeat the test of a pair, and outside a job a dead card would be tested too.
    """
    dead = {node for node, exception in site.cluster.exceptions.items() if exception.dead_gpus}
    tests = {node: failed_test_in(reason) for node, reason in reasons.items() if node not in dead}
    named = {node: test for node, test in tests.items() if test}
    targets = deep_plan_of(site.cluster, site.config, named)[0].targets if named else ()
    return {
        node: named[node]
        for target in targets
        for node in target.nodes
        if named[node] in target.tests and named[node] != NCCL_PAIRS
        if "deep-failed" not in target.waive.get(node, ())
    }


def run_again(site: Site, tests: Mapping[str, str]) -> Iterator[Finding]:
    """An error for each node that does not pass. No job may be running on these nodes."""
    plan, _ = deep_plan_of(site.cluster, site.config, tests)
    requests = {
        node: call(run_here, plan._replace(targets=()), tests[node], target.gpus)
        for target in plan.targets
        for node in target.nodes
    }
    seconds = (max(map(plan.minutes, tests.values())) + 1) * 60
    for node, outcome in ask(Connection.to(site.cluster), requests, seconds).items():
        if not isinstance(outcome, Reply):
            yield outcome
        elif faults := outcome.answer.faults:
            yield found("deep-failed", f"{tests[node]}: {faults[0]}")._replace(nodes=(node,))
        elif why := outcome.answer.not_run:
            yield found("deep-not-run", f"{tests[node]}: not run: {why}")._replace(nodes=(node,))
