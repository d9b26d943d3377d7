"""`validate --deep`: has a controller run the active tests."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, Json, fold_nodes, warning
from clustergen.fleet.controller import in_charge
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.spec.deep_plan import NCCL_PAIRS, DeepPlan
from clustergen.model.loader import Site
from clustergen.model.lowering.deep_plan import deep_plan_of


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
    plan = plan if drain else plan._replace(drain_for=())
    connection = Connection.to(site.cluster)
    head, _ = in_charge(site.cluster)
    for target in plan.targets:
        tests = ", ".join(target.tests) or "no test applies"
        tell(f"testing {hostlist.fold(target.nodes)}, where idle, in {target.partition}: {tests}")
    outcome = ask(connection, "deep", {head: {"plan": plan.to_json()}}, _longest(plan))[head]
    if not isinstance(outcome, Reply):
        return Tested([outcome], [])
    findings += map(Finding.from_json, outcome.data["findings"])
    if drained := outcome.data["drained"]:
        fix = "when it is repaired, run `clustergen resume`, and test it again"
        findings.append(warning("node-drained", "the node is now drained", fix, nodes=drained))
    return Tested(fold_nodes(findings), outcome.data["tests"])
