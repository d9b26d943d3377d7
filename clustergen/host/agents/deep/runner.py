"""Runs the tests on the idle nodes, group by group, and gathers the verdicts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from clustergen.findings import Finding, Json, Refused, Severity, fold_nodes
from clustergen.host.agents.deep import jobs, verdicts
from clustergen.host.agents.deep.results import Result
from clustergen.host.agents.deep.verdicts import Pair
from clustergen.host.slurm import node_states, scontrol
from clustergen.host.spec.deep_plan import NCCL_PAIRS, DeepPlan, Target
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_spec import DEEP_REASON, HEALTH_REASON, KILL_FAILED
from clustergen.host.spec.slurm_state import NodeView

_JOBS_AT_ONCE = 128  # each is an srun on the controller


class Run(NamedTuple):
    findings: list[Finding]
    tests: list[Json]  # each that gave a result, with its nodes and its figures
    drained: list[str]


def _skipped(node: str, why: str) -> Finding:
    return found("deep-skipped", why)._replace(nodes=(node,))


def _is_idle(view: NodeView | None) -> bool:
    return view is not None and view.flags - {"CLOUD", "DYNAMIC_NORM"} == {"IDLE"}


class _Group:
    def __init__(
        self,
        plan: DeepPlan,
        target: Target,
        views: Mapping[str, NodeView],
        pool: ThreadPoolExecutor,
    ) -> None:
        self.plan, self.target, self.views, self.pool = plan, target, views, pool
        self.measured: list[Json] = []
        self.findings: list[Finding] = []

    def _run(self, test: str, nodes: Sequence[str]) -> Result | None:
        cpus = min(self.views[node].cpus_for_jobs or self.views[node].cpus for node in nodes)
        return jobs.run(self.plan, self.target, test, nodes, cpus)

    def _record(self, test: str, nodes: Sequence[str], result: Result) -> None:
        if not result.not_run:
            figures = [figure._asdict() for figure in result.figures]
            self.measured.append(
                {"group": self.target.group, "test": test, "nodes": list(nodes), "figures": figures}
            )

    def _on_one_node(self, node: str) -> dict[str, Result]:
        results = {}
        for test in (test for test in self.target.tests if test != NCCL_PAIRS):
            result = self._run(test, [node])
            if result is None:
                self.findings.append(_skipped(node, f"it was taken before the test {test}"))
                break
            results[test] = result
        return results

    def _on_pairs(self, pairs: Sequence[Pair]) -> dict[Pair, Result]:
        done = self.pool.map(lambda pair: self._run(NCCL_PAIRS, pair), pairs)
        results = {}
        for pair, result in zip(pairs, done):
            if result is None:
                self.findings += (_skipped(n, "it or its partner was taken") for n in pair)
            else:
                self._record(NCCL_PAIRS, pair, result)
            results[pair] = result or Result()
        return results

    def test(self) -> _Group:
        plan, target, views = self.plan, self.target, self.views
        idle = [node for node in target.nodes if _is_idle(views.get(node))]
        for node in (node for node in target.nodes if node not in idle):
            state = views[node].state if node in views else "unknown to slurmctld"
            self.findings.append(_skipped(node, f"it is {state}, and only idle nodes are tested"))
        by_node = dict(zip(idle, self.pool.map(self._on_one_node, idle)))
        for test in target.tests:
            results = {node: own[test] for node, own in by_node.items() if test in own}
            bar = verdicts.Bar.of(results.values(), plan.tolerance, target.floors.get(test))
            self.findings += verdicts.of_nodes(test, results, bar)
            for node, result in results.items():
                self._record(test, [node], result)
        if NCCL_PAIRS in target.tests:
            pairing, floor = verdicts.Pairing(self._on_pairs), target.floors.get(NCCL_PAIRS)
            self.findings += list(pairing.findings(idle, plan.tolerance, floor))
        return self

    def unwaived(self) -> Iterator[Finding]:
        for finding in self.findings:
            if nodes := [
                n for n in finding.nodes if finding.code not in self.target.waive.get(n, ())
            ]:
                yield finding._replace(nodes=tuple(nodes))


def _drain(findings: Sequence[Finding], codes: Sequence[str]) -> list[str]:
    """An admin's reason stays. The health check could lift any other, with the node untested."""
    views, drained = scontrol.nodes() or {}, []
    free = {
        name
        for name, view in views.items()
        if view.reason in ("", KILL_FAILED) or view.reason.startswith(HEALTH_REASON)
    }
    chosen = (finding for finding in findings if finding.code in codes)
    for finding in sorted(chosen, key=lambda one: one.code != "deep-failed"):
        if nodes := [node for node in finding.nodes if node in free and node not in drained]:
            node_states.drain(nodes, f"{DEEP_REASON}{finding.code}: {finding.message}")
            drained += nodes
    return drained


def run_tests(asked: DeepPlan) -> Run:
    os.chdir("/")
    views = scontrol.nodes()
    if views is None:
        raise Refused(found("controller-down", "slurmctld does not answer, so no test was run"))
    with ThreadPoolExecutor(_JOBS_AT_ONCE) as pool, ThreadPoolExecutor(_JOBS_AT_ONCE) as waiting:
        groups = list(waiting.map(lambda t: _Group(asked, t, views, pool).test(), asked.targets))
    findings = fold_nodes(finding for group in groups for finding in group.unwaived())
    measured = [one for group in groups for one in group.measured]
    if not measured and not any(finding.severity == Severity.ERROR for finding in findings):
        fix = "run it again when a node with GPUs is idle"
        findings.append(found("deep-not-run", "no node was tested", fix=fix))
    return Run(findings, measured, _drain(findings, asked.drain_for))
