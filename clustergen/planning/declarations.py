"""A new declaration that the hardware contradicts would drain every node that it is given to."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from clustergen.findings import Finding, error
from clustergen.host.hardware.checks.compare import compare
from clustergen.host.spec.finding_codes import drains
from clustergen.host.spec.hardware_facts import HardwareFacts
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.observed import Observation
from clustergen.planning import changes
from clustergen.rendering.desired import Desired
from clustergen.steps import Due

# The change itself arranges MIG, installs the driver, and makes the device files.
_SET_UP_BY_APPLY = ("mig-", "driver-", "fabric-", "device-file-", "uvm-")
# A node has these only by what its group declares, so a whole group with one suggests a slip.
_FROM_THE_MODEL = ("port-", "mount-", "disk-")


def redeclared(desired: Desired, seen: Observation, due: Due) -> tuple[str, ...]:
    """The nodes in service that get another declaration, or other code to check theirs with."""
    declared, views = changes.declared_hardware(desired.site.config), seen.controller.nodes or {}

    def is_affected(node: str, old: NodeSpec, new: NodeSpec) -> bool:
        has_more = bool(new.ports or new.mounts or new.free_disk)
        return ((node, "slurm_config") in due and old != new) or (
            (node, "slurm_base") in due and has_more
        )

    return tuple(
        node
        for node, state in seen.hosts.items()
        if node in declared and node in views and not views[node].reason
        if state.declaration and is_affected(node, state.declaration, declared[node])
    )


def _draining(node: str, new: NodeSpec, facts: HardwareFacts, mounted: Collection[str]) -> set[str]:
    return {
        finding.code
        for finding in compare(node, new, facts, "")
        if drains(finding.code, new.drain_for, new.report_only)
        and not finding.code.startswith(_SET_UP_BY_APPLY)
        and not any(PurePosixPath(finding.device or "").is_relative_to(path) for path in mounted)
    }


def _refusal(node: str, code: str) -> Finding:
    message = f"the new declaration would drain this node for {code}"
    fix = (
        "correct the model, and see `clustergen validate` for what differs; if the node is really "
        "faulty or about to change, run `clustergen drain` on it first"
    )
    return error("wrong-declaration", message, fix, nodes=[node])


def contradictions(
    node: str, old: NodeSpec, new: NodeSpec, facts: HardwareFacts, mounted: Collection[str] = ()
) -> Iterator[Finding]:
    """A fault that the present declaration shows too is the hardware's, and not the model's.

    `mounted` are the paths that `apply` mounts.
    """
    looked_at = {*old.mounts, *dict(old.free_disk)}
    as_before = facts._replace(mounts={p: m for p, m in facts.mounts.items() if p in looked_at})
    known = {finding.code for finding in compare(node, old, as_before, "")}
    return (_refusal(node, code) for code in sorted(_draining(node, new, facts, mounted) - known))


def slips_of_groups(desired: Desired, facts: Mapping[str, HardwareFacts]) -> Iterator[Finding]:
    """What has only been reported so far, and would now drain all of a group that is in service."""
    if desired.site.cluster.slurm.health_mode != "drain":
        return
    declared, mounted = changes.declared_hardware(desired.site.config), mounted_by_apply(desired)
    for line in desired.site.config.nodes:
        nodes = [node for node in line.hosts if node in facts]
        codes = [_draining(node, declared[node], facts[node], mounted) for node in nodes]
        for code in sorted(set.intersection(*codes)) if len(codes) > 1 else ():
            if code.startswith(_FROM_THE_MODEL):
                yield from (_refusal(node, code) for node in nodes)


def mounted_by_apply(desired: Desired) -> list[str]:
    cluster = desired.site.cluster
    return [*cluster.mounts, *([cluster.home.path] if cluster.home else [])]
