"""The saved output of deep tests, checked as `validate --deep` checks its own runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, Place
from clustergen.host.agents.deep import outputs, verdicts
from clustergen.host.agents.deep.results import Evidence, Result
from clustergen.host.hardware.checks.compare import for_node
from clustergen.host.spec.deep_plan import NCCL_PAIRS
from clustergen.model.loader import Site
from clustergen.slurm.expectations import IdenticalNodes

# The options that change what a program measures, as its output shows them.
_OPTIONS = re.compile(
    r"Collective test starting: \w+|nGpus \d+|maxBytes \d+|using (?:DOUBLES|FLOATS|Tensor Cores)"
)


class Run(NamedTuple):
    test: str
    options: frozenset[str]  # only runs with the same are compared
    result: Result
    place: Place


def runs_in(text: str, place: Place, gpus: int) -> Iterator[Run]:
    hosts = max(len(outputs.hosts_in(text)), 1)
    options = frozenset([*_OPTIONS.findall(text), f"{hosts} hosts"])
    for test in outputs.tests_in(text):
        result = outputs.read(test, text, hosts, gpus)
        if test == NCCL_PAIRS and result.faults and result.evidence < Evidence.PROOF:
            why = f"{result.faults[0]}; the output does not show which of its nodes is at fault"
            result = Result(not_run=why)
        yield Run(test, options, result, place)


def findings_of(
    site: Site, node_sets: Sequence[IdenticalNodes], runs: Mapping[str, Sequence[Run]]
) -> Iterator[Finding]:
    """A node's second file of one test is compared with the other nodes' second files."""
    cluster, expected = site.cluster, {n: one.expected for one in node_sets for n in one.nodes}
    alike: dict[tuple[str, str, frozenset[str], int], dict[str, Run]] = {}
    for group, node in ((one.group, node) for one in node_sets for node in one.nodes):
        for index, run in enumerate(own := runs.get(node, ())):
            turn = sum(earlier[:2] == run[:2] for earlier in own[:index])
            alike.setdefault((group, run.test, run.options, turn), {})[node] = run
    for (group, test, *_), of_nodes in alike.items():
        results = {node: run.result for node, run in of_nodes.items()}
        floor = cluster.nodes[group].floors.get(test) if group in cluster.nodes else None
        bar = verdicts.Bar.of(results.values(), cluster.health.deep.tolerance, floor)
        for finding in verdicts.of_nodes(test, results, bar):
            node = finding.nodes[0]
            if finding.code == "deep-not-run":
                fix = (
                    "run a build that suits the node's driver and cards, and save all of its output"
                )
                finding = finding._replace(place=of_nodes[node].place, fix=fix)
            yield from for_node(node, expected[node], [finding])
