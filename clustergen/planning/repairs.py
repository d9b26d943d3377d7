"""Keeps a change off the nodes that are being reset or rebooted by a repair."""

from collections.abc import Collection, Iterator

from clustergen.findings import Finding, error
from clustergen.host.spec import repairs
from clustergen.host.spec.observed import Observation


def refusals(seen: Observation, touched: Collection[str] | None) -> Iterator[Finding]:
    """`touched` is None for a change that every node has to follow.

    No repair starts while a command holds the lock, so these are the only ones.
    """
    nodes = [
        node
        for node, view in (seen.controller.nodes or {}).items()
        if repairs.stage_in(view.reason) in repairs.UNDER_WAY
        if touched is None or node in touched
    ]
    if nodes:
        message = "the node is being repaired, and could reboot in the middle of this change"
        fix = "wait for the repair, or stop it with `clustergen drain` and a reason of your own"
        yield error("repair-under-way", message, fix, nodes=nodes)
