"""A cluster around the real decisions of the repairs and of the health check, on a stepped clock."""

import json
from dataclasses import dataclass, field

from clustergen.host.agents import health
from clustergen.host.repair import machine
from clustergen.host.repair.keeper import State
from clustergen.host.spec import repairs
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_reports import Fault, Remedy, Report, Verdict
from clustergen.host.spec.slurm_state import NodeView

ROUND = 30  # seconds


@dataclass
class Host:
    reason: str = ""
    fault: Fault | None = None
    cleared_by: str = ""  # reset, reboot, or nothing
    jobs: int = 0
    boots: bool = True
    is_up: bool = True
    report: Report = field(default_factory=Report)  # as the controller has it
    last_order: int = 0
    verdict: Verdict | None = None
    is_checked: bool = False  # it has passed a check since its last reset or reboot
    done: list = field(default_factory=list)  # the times and kinds of its resets and reboots


class World:
    def __init__(self, names, policy):
        self.hosts, self.policy = {name: Host() for name in names}, policy
        self.now, self.is_changing = 1_000_000, False
        self.stored = json.dumps({})
        self.began = {name: [] for name in names}

    @property
    def cases(self):
        return State.from_json(json.loads(self.stored)).cases

    def nodes(self):
        return {
            name: machine.Node(host.reason, host.is_up, host.jobs > 0, False, host.report)
            for name, host in self.hosts.items()
        }

    def fail(self, name, code, remedy, cleared_by):
        host = self.hosts[name]
        host.fault, host.cleared_by = (
            Fault(code, "it fails", "0000:17:00.0", Remedy(remedy)),
            cleared_by,
        )

    def check_health(self, host):
        if not host.is_up:
            return
        findings = [found(host.fault.code, host.fault.message)] if host.fault else []
        view = NodeView("IDLE+DRAIN" if host.reason else "IDLE", host.reason, 1, 1, "")
        if action := health.decide(findings, view, timed_out_before=True):
            host.reason = action.reason
        self.send(host)

    def send(self, host):
        host.report = Report((), [host.fault] if host.fault else [], "", host.verdict)

    def work(self, host):
        """As the node's worker: one call carries an order out, and the next gives the verdict."""
        order = repairs.order_in(host.reason)
        if not (order and host.is_up) or host.jobs:
            return
        if order.number != host.last_order:
            host.last_order, host.verdict, host.is_checked = order.number, None, False
            host.done.append((self.now, order.stage))
            if host.cleared_by in ("reset", order.stage):
                host.fault = None
            host.is_up = host.boots or order.stage == "reset"
        elif not host.verdict:
            host.verdict, host.is_checked = Verdict(order.number, host.fault), not host.fault
            self.send(host)

    def turn(self, asked_for=(), dies=""):
        """The controller keeps nothing in memory. It `dies` before it writes or before it acts."""
        before, nodes = self.cases, self.nodes()
        cases = dict(before)
        for name in asked_for:
            cases[name] = machine.asked_for(cases.get(name, machine.Case()), nodes[name], self.now)
        later = machine.decide(cases, nodes, self.policy, self.now, self.is_changing)
        if dies == "before it writes":
            return
        self.stored = json.dumps(State({}, later).to_json())
        for name, case in later.items():
            old = before[name].repair if name in before else None
            is_new_order = case.repair.order != (old.order if old else 0)
            assert not (is_new_order and (self.is_changing or self.hosts[name].jobs))
            if is_new_order and self.now in case.attempts and not case.repair.is_asked_for:
                self.began[name].append(self.now)
            if dies != "before it acts" and (action := machine.action(case.repair, nodes[name])):
                self.act(self.hosts[name], case.repair, action.reason)

    def act(self, host, repair, reason):
        if not reason:
            assert host.is_checked and host.verdict.order == repair.order and host.is_up
        if host.reason.startswith(("mine", "clustergen apply")):
            assert repair.is_asked_for and repair.persons_reason == host.reason
        host.reason = reason

    def run(self, seconds, step=ROUND):
        for _ in range(seconds // step):
            self.now += step
            for host in self.hosts.values():
                self.check_health(host)
                self.work(host)
            self.turn()

    def stage(self, name):
        return self.cases[name].repair.stage
