"""Every decision of a repair. Pure.

The controller stores what `decide` returns, and only then carries out what `action` returns.
`action` compares a repair with its node, so a controller that was killed in between catches up.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import counted
from clustergen.host.spec import repairs
from clustergen.host.spec.node_reports import Fault, Remedy, Report
from clustergen.host.spec.node_spec import (
    DEEP_REASON,
    HEALTH_REASON,
    KILL_FAILED,
    REFUSED_REGISTRATION,
    REPAIR_REASON,
)
from clustergen.host.spec.repairs import DAY, ORDERS, OVER, UNDER_WAY, Policy, Repair, Stage

BREAKER_PERCENT = 20
_FEWEST_FOR_THE_BREAKER = 3
LONGEST_WAIT = 14 * DAY
_LONGEST_DEEP_TEST = 4 * 3600
_LONGEST_GAP = 300  # between two looks; in a longer one, no controller was there to hear the node
_FAULT_REASONS = (HEALTH_REASON, DEEP_REASON, REPAIR_REASON)
SLURMS_REASONS = ("Not responding", "Node unexpectedly rebooted", KILL_FAILED)


class Node(NamedTuple):
    """A node as the controller sees it."""

    reason: str = ""  # empty while it is in service
    is_responding: bool = True
    has_jobs: bool = False
    is_set_aside: bool = False  # it is in a maintenance reservation, or Slurm is to reboot it
    report: Report = Report()


class Case(NamedTuple):
    repair: Repair | None = None  # the last one
    attempts: Sequence[int] = ()  # when each began

    @property
    def open_repair(self) -> Repair | None:
        return self.repair if self.repair and self.repair.stage not in OVER else None


class Action(NamedTuple):
    reason: str  # to drain the node with; empty to resume it


def _is_repairable(faults: Sequence[Fault]) -> bool:
    remedies = {fault.remedy for fault in faults}
    return Remedy.PERSON not in remedies and bool(remedies & {Remedy.RESET, Remedy.REBOOT})


def _moved(repair: Repair, stage: Stage, note: str) -> Repair:
    """The first semicolon of a reason ends its note."""
    return repair._replace(stage=stage, note=note.replace(";", ","), seconds=0)


def _ordered(repair: Repair, stage: Stage, note: str, now: int) -> Repair:
    return _moved(repair, stage, note)._replace(order=max(now, repair.order + 1))


def failed_nodes(cases: Mapping[str, Case], nodes: Mapping[str, Node]) -> int:
    """The drains of a person, of `apply` and of `reboot` are no failures."""
    asked = {name for name, case in cases.items() if case.repair and case.repair.is_asked_for}
    return sum(
        node.reason.startswith((*_FAULT_REASONS, *SLURMS_REASONS))
        and not (name in asked and node.reason.startswith(REPAIR_REASON) and not node.report.faults)
        for name, node in nodes.items()
    )


def is_tripped(failed: int, nodes: int) -> bool:
    fewest = max(2, min(_FEWEST_FOR_THE_BREAKER, nodes))
    return failed >= fewest and failed * 100 > nodes * BREAKER_PERCENT


def asked_for(case: Case, node: Node, now: int) -> Case:
    """An admin has run `clustergen repair`."""
    before = case.open_repair
    if before and (
        before.stage in UNDER_WAY or (before.is_asked_for and before.stage is Stage.WAITING)
    ):
        return case
    is_a_persons = node.reason and not node.reason.startswith((*_FAULT_REASONS, *SLURMS_REASONS))
    cause = (
        repairs.cause_in(node.reason)
        or (node.reason.removeprefix(DEEP_REASON) if node.reason.startswith(DEEP_REASON) else "")
        or next(map(str, node.report.faults), "an admin asked for it")
    )
    order, kept = case.repair.order if case.repair else 0, node.reason if is_a_persons else ""
    repair = Repair(Stage.WAITING, repairs.ABOUT_TO_START, cause, order, True, kept, looked_at=now)
    return case._replace(repair=repair)


def _may_take(repair: Repair, node: Node) -> bool:
    """Whether the node's present reason may be replaced with the repair's."""
    if node.reason.startswith((REPAIR_REASON, HEALTH_REASON)):
        return True
    is_as_asked = node.reason in ("", repair.persons_reason) or node.reason.startswith(
        (DEEP_REASON, *SLURMS_REASONS)
    )
    return repair.is_asked_for and not repair.has_the_node and is_as_asked


def _opened(name: str, case: Case, node: Node, policy: Policy, now: int) -> Repair | None:
    order = case.repair.order if case.repair else 0
    if node.reason.startswith(REPAIR_REASON):  # as after a restore of Slurm's state
        cause = repairs.cause_in(node.reason)
        return Repair(Stage.HELD, "the controller has no record of this repair", cause, order)
    is_allowed = policy.unattended and name not in policy.spared
    if is_allowed and node.reason.startswith(HEALTH_REASON) and _is_repairable(node.report.faults):
        return Repair(Stage.WAITING, "", str(node.report.faults[0]), order, looked_at=now)
    return None


def _without_the_node(repair: Repair, node: Node) -> Repair:
    """The node has a reason that is not a repair's, or none."""
    if repair.stage is Stage.RETURNING and node.reason in ("", repair.persons_reason):
        return _moved(repair, Stage.REPAIRED, repair.note)
    if repair.stage in UNDER_WAY and re.match(REFUSED_REGISTRATION, node.reason):
        return _moved(repair, Stage.HELD, f"Slurm refuses the node: {node.reason}")
    if not _may_take(repair, node):
        why = "has another reason now" if node.reason else "is back in service"
        return _moved(repair, Stage.ENDED, f"the node {why}")
    if repair.stage in UNDER_WAY and repair.has_the_node:  # it was resumed, and has failed again
        return _moved(repair, Stage.WAITING, "")._replace(has_the_node=False)
    return repair


def _after_a_failure(repair: Repair, fault: Fault, attempts: int, policy: Policy) -> Repair:
    """A reboot has not helped, or would not."""
    is_hopeless = fault.remedy is Remedy.PERSON or fault.code.startswith("deep-")
    if repair.is_asked_for or is_hopeless or attempts >= policy.attempts:
        tried = "the repair" if repair.is_asked_for else counted(attempts, "attempt")
        note = fault.message if fault.code == "not-rebooted" else f"{tried} left {fault.code}"
        return _moved(repair, Stage.HELD, note)
    return _moved(repair, Stage.WAITING, "")


def _under_way(case: Case, node: Node, policy: Policy, now: int, is_changing: bool) -> Repair:
    assert case.repair
    repair, report, verdict = case.repair, node.report, node.report.verdict
    verdict = verdict if verdict and verdict.order == repair.order else None
    if verdict is None and (node.has_jobs or (is_changing and not repair.has_the_node)):
        return _moved(repair, Stage.WAITING, "")
    fault = verdict and (verdict.fault or next(iter(report.faults), None))
    if fault:
        if not repairs.failed_test_in(repair.reason) and fault.code != "not-rebooted":
            repair = repair._replace(
                cause=repair.cause if fault.code == "not-reset" else str(fault)
            )
        may_help = repair.is_asked_for or fault.remedy is not Remedy.PERSON
        if repair.stage is not Stage.RESET or not may_help:
            return _after_a_failure(repair, fault, len(case.attempts), policy)
        why = fault.message if fault.code == "not-reset" else "the reset has not helped"
        return repair if is_changing else _ordered(repair, Stage.REBOOT, why, now)
    if verdict and repair.stage in ORDERS:
        test = f" and the test {verdict.test}" if verdict.test else ""
        note = f"after a {repair.stage}, the node has passed its check{test}"
        return _moved(repair, Stage.RETURNING, note)
    deadline = policy.deadline + (
        _LONGEST_DEEP_TEST if repairs.failed_test_in(repair.reason) else 0
    )
    if repair.seconds > deadline:
        what = "return" if repair.stage is Stage.RETURNING else repair.stage
        late = f"the node has not finished its {what} in {counted(deadline / 60, 'minute')}"
        return _moved(repair, Stage.HELD, late)
    return repair


def _carried_on(name: str, case: Case, node: Node, policy: Policy, now: int, busy: bool) -> Case:
    """All but the start of an attempt, which depends on the other nodes."""
    recent = [at for at in case.attempts if at > now - repairs.ATTEMPT_SECONDS]
    case, repair = case._replace(attempts=recent), case.open_repair
    if repair is None:
        return case._replace(repair=_opened(name, case, node, policy, now) or case.repair)
    is_ours = node.reason.startswith(REPAIR_REASON)
    if repair.stage is Stage.HELD:
        if node.reason:
            return case._replace(
                repair=repair._replace(has_the_node=repair.has_the_node or is_ours)
            )
        # A person has dealt with the node, which then gets its attempts anew.
        ended = _moved(repair, Stage.ENDED, "the node is back in service")
        return Case(ended, () if repair.has_the_node else recent)
    gap = min(max(now - repair.looked_at, 0), _LONGEST_GAP)
    repair = repair._replace(seconds=repair.seconds + gap, looked_at=now)
    repair = repair._replace(has_the_node=True) if is_ours else _without_the_node(repair, node)
    if repair.stage in UNDER_WAY:
        repair = _under_way(case._replace(repair=repair), node, policy, now, busy)
    elif repair.stage is Stage.WAITING and not (repair.is_asked_for or is_ours):
        repair = repair._replace(has_the_node=False)
        if not _opened(name, case, node, policy, now):
            repair = _moved(repair, Stage.ENDED, "the node's faults are no longer for a repair")
    return case._replace(repair=repair)


def _obstacle(repair: Repair, node: Node, policy: Policy, is_breaker_open: bool) -> str:
    """Why a repair that waits cannot start, as far as that is the same for all that wait."""
    if not repair.is_asked_for and is_breaker_open:
        return f"no new repair starts, because over {BREAKER_PERCENT}% of the nodes have failed"
    if node.has_jobs:
        return "the node's jobs have to end first"
    if not node.is_responding:
        return "the node does not respond"
    if node.is_set_aside and not repair.is_asked_for:
        return "the node is in maintenance"
    is_early = not repair.has_the_node if repair.is_asked_for else repair.seconds < policy.settle
    is_unsettled = not repair.is_asked_for and not node.reason.startswith(HEALTH_REASON)
    return repairs.ABOUT_TO_START if is_early or is_unsettled else ""


def _started(case: Case, repair: Repair, node: Node, now: int) -> Case:
    remedies = {fault.remedy for fault in node.report.faults} - {Remedy.WITH_OTHERS}
    stage = Stage.RESET if remedies <= {Remedy.RESET} else Stage.REBOOT
    attempts = [*case.attempts, now]
    note = "as an admin asked" if repair.is_asked_for else f"attempt {len(attempts)}"
    return Case(_ordered(repair, stage, note, now), attempts)


def decide(
    cases: Mapping[str, Case],
    nodes: Mapping[str, Node],
    policy: Policy,
    now: int,
    is_changing: bool = False,
) -> dict[str, Case]:
    """`is_changing`: another command, such as `apply`, is changing the cluster."""
    later = {
        name: _carried_on(name, cases.get(name, Case()), node, policy, now, is_changing)
        for name, node in nodes.items()
        if name in cases or node.reason
    }
    is_breaker_open = is_tripped(failed_nodes(later, nodes), len(nodes))
    ongoing = {name: case.repair for name, case in later.items() if case.repair}
    room = policy.at_once - sum(repair.stage in UNDER_WAY for repair in ongoing.values())
    waiting = {name: one for name, one in ongoing.items() if one.stage is Stage.WAITING}
    for name in sorted(waiting, key=lambda n: (not waiting[n].is_asked_for, -waiting[n].seconds)):
        case, repair, node = later[name], waiting[name], nodes[name]
        obstacle = (
            _obstacle(repair, node, policy, is_breaker_open)
            or ("another command is changing the cluster" if is_changing else "")
            or ("other nodes are being repaired" if room <= 0 else "")
        )
        is_spent = not repair.is_asked_for and len(case.attempts) >= policy.attempts
        if is_spent and repair.seconds >= policy.settle and not is_breaker_open:
            note = f"the node has failed again after {counted(len(case.attempts), 'attempt')}"
            later[name] = case._replace(repair=_moved(repair, Stage.HELD, note))
        elif obstacle and repair.seconds > LONGEST_WAIT and not is_breaker_open:
            note = f"it could not start in {LONGEST_WAIT // DAY} days, as {obstacle}"
            later[name] = case._replace(repair=_moved(repair, Stage.HELD, note))
        elif obstacle:
            later[name] = case._replace(repair=repair._replace(note=obstacle))
        else:
            later[name], room = _started(case, repair, node, now), room - 1
    return {name: case for name, case in later.items() if case.repair}


def action(repair: Repair, node: Node) -> Action | None:
    """What Slurm has yet to be told."""
    if repair.stage in OVER or not _may_take(repair, node):
        return None
    is_ours, wanted = node.reason.startswith(REPAIR_REASON), repair.reason
    if repair.stage is Stage.WAITING and not repair.is_asked_for:
        # Under the health check's reason, the node returns by itself if its fault goes away.
        return Action(HEALTH_REASON + repair.cause) if is_ours else None
    if repair.stage is Stage.RETURNING and is_ours and node.is_responding and node.report.is_sound:
        return Action(repair.persons_reason)
    if repair.stage is Stage.HELD and repair.persons_reason:
        wanted = repair.persons_reason
    # Slurm adds a few words to the reason of a node that stops responding.
    return None if node.reason.startswith(wanted) else Action(wanted)
