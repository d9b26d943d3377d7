"""The controller's side: takes the nodes' reports, writes the history, and gives the orders."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Json, Refused
from clustergen.host.core import apply_lock
from clustergen.host.core.programs import run
from clustergen.host.repair import chronicle, machine
from clustergen.host.repair.chronicle import Known
from clustergen.host.repair.machine import Case, Node
from clustergen.host.slurm import (
    config_files,
    drain_reasons,
    history_folder,
    keys,
    mailbox,
    node_states,
    scontrol,
)
from clustergen.host.spec.events import Event
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_reports import Report
from clustergen.host.spec.repairs import POLICY_PATH, Policy, Repair, Stage
from clustergen.host.spec.slurm_state import NodeView

SILENT = {"NOT_RESPONDING", "INVALID_REG", "UNKNOWN", "POWERED_DOWN", "POWERING_DOWN"}
_SET_ASIDE = {"MAINTENANCE", "REBOOT_REQUESTED", "REBOOT_ISSUED"}


class State(NamedTuple):
    known: dict[str, Known]
    cases: dict[str, Case]

    def to_json(self) -> Json:
        return {
            "known": {
                name: {"report": one.report._asdict(), "is_out": one.is_out}
                for name, one in self.known.items()
            },
            "cases": {
                name: {"repair": case.repair._asdict(), "attempts": case.attempts}
                for name, case in self.cases.items()
                if case.repair
            },
        }

    @classmethod
    def from_json(cls, data: Json) -> State:
        known = {
            name: Known(Report.from_json(one["report"]), one["is_out"])
            for name, one in data.get("known", {}).items()
        }
        cases = {
            name: Case(
                Repair(**{**case["repair"], "stage": Stage(case["repair"]["stage"])}),
                case["attempts"],
            )
            for name, case in data.get("cases", {}).items()
        }
        return cls(known, cases)


def _policy() -> Policy:
    try:
        return Policy(**json.loads(Path(POLICY_PATH).read_text()))
    except (FileNotFoundError, ValueError):
        message = "the controller is not set up to keep a history or to repair nodes"
        raise Refused.of("not-repaired", message, "run `clustergen apply`") from None


def _reason(view: NodeView) -> str:
    return (view.reason or view.state) if view.is_out else ""


def _busy_nodes() -> set[str]:
    """Node states do not show a job that is suspended."""
    placed = scontrol.queue(["NodeList"], "--all", "--states=R,S,ST,CG,CF,RS,SI,SO")
    return {node for (nodes,) in set(placed) if nodes for node in hostlist.expand(nodes)}


def _has_new_order(before: Mapping[str, Case], after: Mapping[str, Case]) -> bool:
    orders = {name: case.repair.order for name, case in before.items() if case.repair}
    return any(c.repair and c.repair.order != orders.get(n, 0) for n, c in after.items())


def _tell_slurm(cases: Mapping[str, Case], nodes: Mapping[str, Node]) -> None:
    """Each node is looked at once more, as a person may have drained it a moment ago."""
    for name, case in cases.items():
        action = case.repair and machine.action(case.repair, nodes[name])
        view = (scontrol.nodes(name) or {}).get(name) if action else None
        if action and view and _reason(view) == nodes[name].reason:
            with contextlib.suppress(Refused):  # the next round tries again
                if action.reason:
                    node_states.drain([name], action.reason)
                else:
                    drain_reasons.lift([name], "resume" if "DOWN" in view.flags else "undrain")


def _take_in(
    known: dict[str, Known],
    boxes: Mapping[str, mailbox.Mailbox],
    views: Mapping[str, NodeView],
    now: int,
) -> list[Event]:
    events: list[Event] = []
    for name, box in boxes.items():
        if box.posted and (report := box.report):
            known[name], new = chronicle.after_report(name, known.get(name, Known()), report, now)
            events += new
        if "UNKNOWN" not in views[name].flags:
            reason = _reason(views[name])
            known[name], new = chronicle.after_look(name, known.get(name, Known()), reason, now)
            events += new
    return events


def _round(policy: Policy, asked_for: Sequence[str]) -> dict[str, Repair]:
    shown = run("scontrol", "--all", "show", "node")
    if not shown.ok:
        raise Refused(found("controller-down", f"slurmctld does not answer: {shown.complaint}"))
    views, boxes = scontrol.parse_nodes(shown.out), mailbox.parse(shown.out)
    stored, now = history_folder.read_state(), int(time.time())
    before = State.from_json(stored)
    known, cases = dict(before.known), dict(before.cases)
    events = _take_in(known, boxes, views, now)
    has_work = asked_for or any(_reason(view) for view in views.values())
    busy = _busy_nodes() if has_work else set()
    nodes = {
        name: Node(
            _reason(view),
            not view.flags & SILENT,
            name in busy,
            bool(view.flags & _SET_ASIDE),
            known.get(name, Known()).report,
        )
        for name, view in views.items()
    }
    for name in asked_for:
        cases[name] = machine.asked_for(cases.get(name, Case()), nodes[name], now)
    is_unfinished = config_files.previous() is not None or bool(keys.staged())
    later = machine.decide(cases, nodes, policy, now, is_unfinished)
    # With the lock, `apply` either sees the order in its plan or has ended before the order.
    with contextlib.ExitStack() as stack:
        if _has_new_order(cases, later) and not stack.enter_context(apply_lock.if_free("a repair")):
            later = machine.decide(cases, nodes, policy, now, is_changing=True)
        for name, case in later.items():
            last, its = before.cases.get(name, Case()).repair, known.get(name, Known())
            failing = its if its.report.faults else before.known.get(name, its)
            events += chronicle.of_repair(name, failing, last, case.repair, now)
        history_folder.write(State(known, later).to_json(), [e.to_line() for e in events], stored)
        _tell_slurm(later, nodes)
    _confirm({name: box.posted for name, box in boxes.items() if box.posted})
    return {name: case.repair for name, case in later.items() if case.repair}


def _confirm(taken: Mapping[str, str]) -> None:
    """The comments are read anew, so that an admin's change of one is not undone."""
    boxes = mailbox.parse(run("scontrol", "--all", "show", "node").out) if taken else {}
    for name, box in boxes.items():
        if box.posted and box.posted == taken.get(name):
            mailbox.confirm(name, box)


def turn(asked_for: Sequence[str] = ()) -> dict[str, Repair]:
    """One round, after which it returns each node's last repair."""
    policy = _policy()
    if not scontrol.is_in_charge():
        raise Refused(found("controller-down", "this controller is not in charge"))
    with history_folder.locked():
        return _round(policy, asked_for)


def keep() -> Json:
    """What the timer runs on every controller. Other checks tell of a slurmctld that is away."""
    try:
        turn()
    except Refused as refusal:
        if refusal.findings[0].code not in ("controller-down", "command-failed"):
            raise
    return {}
