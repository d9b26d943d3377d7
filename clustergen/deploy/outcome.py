"""What to revert, record, resume and report after a change, whether it failed or not. Pure."""

import enum
from collections.abc import Collection, Sequence
from typing import NamedTuple

from clustergen.findings import Cause, Finding, Severity, fold_nodes, has_errors
from clustergen.host.spec.applied import Ending
from clustergen.planning.plan import Plan

# These say that the plan no longer fits the cluster, and not that a node is broken.
_ABOUT_THE_PLAN = ("jobs-at-risk", "unplanned-work")
_SILENCE = ("host-unreachable", "probe-failed")


class Next(enum.Enum):
    GO_ON = "roll the driver, validate and resume"
    LEAVE_OUT = "plan again without the nodes that failed, and finish the change on the others"
    REVERT = "bring the previous files back, and lift this run's drains"
    STOP = "keep the new files and the drains, for the next apply"


class Attempt(NamedTuple):
    """How one run of the plays ended."""

    findings: Sequence[Finding]
    failed_while_revertible: bool = False
    has_previous_files: bool = False
    left_out: Collection[str] = ()  # the nodes that earlier attempts have given up on


def failed_hosts(findings: Sequence[Finding]) -> dict[str, Finding]:
    """Each with its first error."""
    errors = (finding for finding in reversed(findings) if finding.severity == Severity.ERROR)
    return {host: error._replace(nodes=(host,)) for error in errors for host in error.nodes}


def _only_a_few_nodes_failed(attempt: Attempt, nodes: Collection[str]) -> bool:
    """If most of them fail, the change is at fault."""
    errors = [finding for finding in attempt.findings if finding.severity == Severity.ERROR]
    if any(not error.nodes or error.code in _ABOUT_THE_PLAN for error in errors):
        return False
    failed = failed_hosts(errors).keys() - attempt.left_out
    return (
        bool(failed)
        and failed <= set(nodes)
        and 2 * (len(failed) + len(attempt.left_out)) <= len(nodes)
    )


def after(plan: Plan, attempt: Attempt, nodes: Collection[str]) -> Next:
    """`nodes` are the compute nodes on which the rest of the cluster does not depend."""
    if not has_errors(attempt.findings):
        return Next.GO_ON
    # A second attempt at a restore would replace the state once more.
    if plan.controller.exists and not plan.restored and _only_a_few_nodes_failed(attempt, nodes):
        return Next.LEAVE_OUT
    can_revert = plan.controller.can_revert and attempt.has_previous_files
    return Next.REVERT if can_revert and attempt.failed_while_revertible else Next.STOP


def recorded_as(plan: Plan, step: Next, failed: bool, is_whole: bool) -> Ending | None:
    """The history's word for it. A first apply that fails has no cluster to keep a record."""
    if step is Next.REVERT:
        return Ending.FAILED if failed else Ending.REVERTED
    if step is not Next.GO_ON:
        return Ending.FAILED if plan.controller.exists else None
    return Ending.FAILED if failed else Ending.DONE if is_whole else Ending.PARTIAL


def faults_in(batch: Collection[str], findings: Sequence[Finding]) -> list[Finding]:
    """What ends the roll of a driver after this batch."""
    return [
        f for f in findings if f.severity == Severity.ERROR and not set(batch).isdisjoint(f.nodes)
    ]


def to_resume(plan: Plan, remaining_batches: Sequence[Sequence[str]]) -> list[str]:
    """A node that still waits for its driver stays drained."""
    waiting = {node for batch in remaining_batches for node in batch}
    return [node for node in plan.resumed_nodes if node not in waiting]


def sound(nodes: Sequence[str], validated: Sequence[Finding]) -> list[str]:
    """Those that have no error, but for the drain of the change itself."""
    faulty = failed_hosts(
        [finding for finding in validated if finding.cause is not Cause.DRAINED_BY_APPLY]
    )
    return [node for node in nodes if node not in faulty]


def after_resuming(
    validated: Sequence[Finding], sound: Collection[str], released: Collection[str]
) -> list[Finding]:
    """The findings of `validate`, without the drains that have been lifted since."""
    findings = []
    for finding in validated:
        if finding.cause is Cause.DRAINED_BY_APPLY:
            if nodes := tuple(node for node in finding.nodes if node not in sound):
                fix = "fix what keeps it out, and apply again"
                findings.append(finding._replace(nodes=nodes, fix=fix))
        elif finding.code != "node-drained" or not set(finding.nodes).issubset(released):
            findings.append(finding)
    return findings


def standing_faults(
    plan: Plan, findings: Sequence[Finding], hardware: Sequence[Finding]
) -> tuple[list[Finding], list[Finding]]:
    """The change's own findings, and as warnings the faults that it has not caused.

    Those are an overdue backup, and bad hardware in a node that the change has left alone.
    """
    touched = {host for host, role in plan.actions if role in ("slurmd", "nvidia_driver")}
    touched.update(plan.resumed_nodes, plan.redeclared_nodes)
    faulty = {(f.code, node) for f in hardware for node in f.nodes if node not in touched}
    faulty |= {("node-unavailable", n) for n in failed_hosts(hardware) if n not in touched}
    own, standing = [], []
    for finding in findings:
        old = tuple(node for node in finding.nodes if (finding.code, node) in faulty)
        old = finding.nodes if finding.code == "backup-stale" else old
        if finding.severity != Severity.ERROR or not old:
            own.append(finding)
            continue
        standing.append(finding._replace(severity=Severity.WARNING, nodes=old))
        if new := tuple(node for node in finding.nodes if node not in old):
            own.append(finding._replace(nodes=new))
    return own, standing


def reported(plan: Plan, findings: Sequence[Finding]) -> list[Finding]:
    """With the hosts that the plan found silent, unless a later step has named them."""
    named = {node for finding in findings if finding.code in _SILENCE for node in finding.nodes}
    return fold_nodes([*(f for f in plan.silent if not named.issuperset(f.nodes)), *findings])
