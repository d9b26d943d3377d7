"""Warns when a change moves what jobs cost in fair-share."""

from collections.abc import Iterator, Mapping, Sequence

from clustergen.findings import Finding, warning
from clustergen.model.loader import Site
from clustergen.planning.changes import Change


def _weights(text: str) -> dict[str, str]:
    pairs = (item.partition("=") for item in text.split(",") if item)
    return {name: weight for name, _, weight in pairs}


def _moved(partition: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Finding]:
    """Only of what had a price before: a new GPU type has to get one."""
    if moved := [f"{n} {old[n]} -> {new[n]}" for n in old if new.get(n, old[n]) != old[n]]:
        message = f"what jobs in partition {partition} cost in fair-share changes: "
        fix = f"if that is not meant, state the old prices under partitions.{partition}.billing"
        yield warning("price-changes", message + ", ".join(moved), fix)


def warnings(changes: Sequence[Change] | None, site: Site) -> Iterator[Finding]:
    """`changes` is None for a new cluster, in which every price is new."""
    differences = (change.difference for change in changes or ())
    before = {
        one.names[0]: _weights(one.old)
        for one in differences
        if one.subject == "partition" and one.key in ("add", "tresbillingweights")
    }
    for partition in site.config.partitions:
        if changes is None or partition.name in before:
            old = before.get(partition.name, {})
            yield from _moved(partition.name, old, _weights(partition.text("TRESBillingWeights")))
