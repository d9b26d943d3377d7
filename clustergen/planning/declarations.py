"""A new declaration that the hardware contradicts would drain every node that it is given to."""

from collections.abc import Iterator

from clustergen.findings import Finding, error
from clustergen.host.hardware.checks.compare import compare
from clustergen.host.spec.finding_codes import drains
from clustergen.host.spec.hardware_facts import HardwareFacts
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.observed import Observation
from clustergen.planning import changes
from clustergen.planning.roles import Due
from clustergen.rendering.desired import Desired

# The change itself arranges MIG, installs the driver, makes the device files and mounts.
_SET_UP_BY_APPLY = ("mig-", "driver-", "fabric-", "device-file-", "mount-")


def redeclared(desired: Desired, seen: Observation, due: Due) -> tuple[str, ...]:
    """The nodes in service that get another declaration."""
    declared, views = changes.declared_hardware(desired.site.config), seen.controller.nodes or {}
    return tuple(
        node
        for node, state in seen.hosts.items()
        if (node, "slurm_config") in due and state.declaration not in (None, declared.get(node))
        if node in declared and node in views and not views[node].reason
    )


def contradictions(
    node: str, old: NodeSpec, new: NodeSpec, facts: HardwareFacts
) -> Iterator[Finding]:
    """A fault that the present declaration shows too is the hardware's, and not the model's."""
    known = {finding.code for finding in compare(node, old, facts, "")}
    for finding in compare(node, new, facts, ""):
        is_new = finding.code not in known and not finding.code.startswith(_SET_UP_BY_APPLY)
        if is_new and drains(finding.code, new.drain_for):
            message = f"the new declaration would drain this node for {finding.code}"
            fix = "correct the model, and see `clustergen validate` for what differs; if the "
            fix += "hardware is about to change, run `clustergen drain` on the node first"
            yield error("wrong-declaration", message, fix, nodes=[node])
