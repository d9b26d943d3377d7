"""Nodes against their declaration and against their like. Pure."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from clustergen.findings import Finding, fold_nodes
from clustergen.host.hardware.checks import vbios
from clustergen.host.hardware.checks.compare import compare, for_node
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import Gpu, HardwareFacts
from clustergen.slurm.expectations import IdenticalNodes

_UUID = re.compile(r" \(GPU-[0-9a-f-]{36}\)|(, )?GPU-[0-9a-f-]{36}")


def _usual_pci(identical: IdenticalNodes, seen: Iterable[HardwareFacts]) -> Sequence[str]:
    layouts = Counter(tuple(gpu.pci or "" for gpu in one.nvml.gpus or one.amd.gpus) for one in seen)
    whole = (pci for pci, _ in layouts.most_common() if len(pci) == len(identical.expected.cards))
    return next(whole, ())


def _labels(identical: IdenticalNodes) -> Iterator[Finding]:
    """In a model, a type with no product is one that the admin chose to be a label."""
    cards = () if identical.line.declared else identical.expected.cards
    for type_ in dict.fromkeys(card.type for card in cards if card.type and not card.product):
        yield found(
            "gpu-type-unchecked",
            f'the Type "{type_}" is only a label, so the product cannot be checked',
        )


def _versions(facts: HardwareFacts) -> dict[str, str]:
    """Those that identical nodes should have in common."""
    known = {"driver": facts.nvml.driver, "kernel": facts.host and facts.host.kernel}
    return {what: version for what, version in known.items() if version}


def _skew(facts: HardwareFacts, of_group: Mapping[str, Counter[str]]) -> Iterator[Finding]:
    for what, own in _versions(facts).items():
        usual, count = of_group[what].most_common(1)[0]
        if own != usual:
            yield found(f"{what}-skew", f"{what} {own}, where {count} of its group run {usual}")


def compare_nodes(
    node_sets: Sequence[IdenticalNodes], seen: Mapping[str, HardwareFacts]
) -> Iterator[Finding]:
    today = datetime.date.today().isoformat()
    versions: dict[str, dict[str, Counter[str]]] = {}
    gpus: dict[str, list[Gpu]] = {}
    for identical in node_sets:
        probed = [seen[node] for node in identical.nodes if node in seen]
        gpus.setdefault(identical.group, []).extend(
            g for one in probed for g in (*one.nvml.gpus, *one.amd.gpus)
        )
        of_group = versions.setdefault(identical.group, {})
        for what, version in (item for one in probed for item in _versions(one).items()):
            of_group.setdefault(what, Counter())[version] += 1
    firmware = {group: vbios.usual(own) for group, own in gpus.items()}
    for identical in node_sets:
        there = {node: seen[node] for node in identical.nodes if node in seen}
        usual = _usual_pci(identical, there.values())
        labels = list(_labels(identical))
        for node, one in there.items():
            yield from compare(
                node, identical.expected, one, today, usual, firmware[identical.group]
            )
            yield from for_node(node, identical.expected, labels)
            yield from for_node(node, identical.expected, [*_skew(one, versions[identical.group])])


def folded(findings: Iterable[Finding]) -> list[Finding]:
    """One line for nodes with the same finding. A UUID is named only where it is one node's."""
    same: dict[Finding, list[Finding]] = {}
    for finding in findings:
        general = finding._replace(message=_UUID.sub("", finding.message), nodes=())
        same.setdefault(general, []).append(finding)
    merged = fold_nodes(
        finding if len(group) == 1 else general._replace(nodes=finding.nodes)
        for general, group in same.items()
        for finding in group
    )
    return sorted(merged, key=lambda finding: finding.severity)
