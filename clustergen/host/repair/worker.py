"""The node's side: sends its report, and carries out the order that its reason gives.

The health check starts this when there is something to do, so the node needs no daemon.
"""

from __future__ import annotations

import time
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Json
from clustergen.host.agents import health, reboots, snapshot
from clustergen.host.core import apply_lock, atomic
from clustergen.host.core.programs import run
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.core.text_files import read_file
from clustergen.host.repair import evidence, remedies
from clustergen.host.slurm import mailbox, node_states
from clustergen.host.spec import repairs
from clustergen.host.spec.cluster_status import NodeStatus
from clustergen.host.spec.declaration import Declared, for_this_host
from clustergen.host.spec.node_reports import Fault, Report, Verdict
from clustergen.host.spec.node_spec import REPAIR_REASON
from clustergen.host.spec.repairs import Order, Stage
from clustergen.host.system import job_guard

_LAST_ORDER = STATE / "last-order.json"
_RECEIVED = Path("/run/clustergen-report-received")
_REPEAT_SECONDS = 3600  # for a report of faults, in case the controller has lost it
_MOST_KERNEL_LINES, _LONGEST_LINE = 12, 240
# Just after a boot or a reset, these can take a few minutes to go away.
_SLOW_TO_CLEAR = ("fabric-", "port-", "mount-", "nvml-timeout")
_PATIENCE_SECONDS = 300


class _Progress(NamedTuple):
    """It is written before the order is carried out, so that no order is carried out twice."""

    order: int = 0
    boot: str = ""
    slurmd_started: str = ""
    stopped_units: tuple[str, ...] = ()
    verdict: Verdict | None = None


def _progress() -> _Progress:
    data = read_json(_LAST_ORDER) or {}
    verdict = data.get("verdict")
    return _Progress(**{**data, "verdict": verdict and Verdict.from_json(verdict)})


class _Worker:
    def __init__(self, declared: Declared) -> None:
        self.declared, self.node, self.expected = declared, declared.node, declared.expected
        self.status: NodeStatus | None = None
        self.box = mailbox.Mailbox()

    def ask_slurm(self) -> str:
        """Returns the node's reason, which is empty if slurmctld does not answer."""
        shown = run("scontrol", "--all", "show", "node", self.node, timeout=20).out
        self.status = node_states.parse(shown).get(self.node)
        self.box = mailbox.parse(shown).get(self.node, mailbox.Mailbox())
        return self.status.view.reason if self.status else ""

    def is_empty(self) -> bool:
        """A job that has just been given the node has no process on it yet."""
        queue = run("squeue", "--all", "-h", "-w", self.node, "-o", "%i", timeout=20)
        return queue.ok and not queue.out.strip() and not job_guard.jobs_here()

    def may_act_on(self, order: Order) -> bool:
        """A person may have resumed the node, or drained it for a reason of their own."""
        return self.is_empty() and repairs.order_in(self.ask_slurm()) == order

    def send(self) -> bool:
        """Returns whether the controller has the present report."""
        report = snapshot.load()
        self.ask_slurm()
        if not (report and self.status):
            return False
        report = report._replace(verdict=_progress().verdict)
        digest = mailbox.digest_of(report)
        if self.box.received == digest:
            _RECEIVED.write_text(digest)
            return mailbox.clear(self.node, self.box).ok
        if read_file(str(_RECEIVED)) == digest and not (self.box.posted or self.box.received):
            seconds = _REPEAT_SECONDS if report.faults else snapshot.REFRESH_SECONDS
            if abs(time.time() - _RECEIVED.stat().st_mtime) < seconds:
                return True
        if self.box.posted != digest:
            _RECEIVED.unlink(missing_ok=True)
            lines = evidence.kernel_lines()[-_MOST_KERNEL_LINES:] if report.faults else []
            shortened = [line[:_LONGEST_LINE] for line in lines]
            mailbox.post(self.node, self.box, report._replace(kernel_lines=shortened))
        return False

    def save_evidence(self, report: Report) -> None:
        try:
            if evidence.is_due(report):
                evidence.save(report, self.expected)
        except OSError as problem:
            health.logged([f"cannot save the evidence of the fault: {problem}"])

    def _settled_look(self, progress: _Progress) -> Report | None:
        """None if slurmd has not registered since the reboot, though no fault explains that."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            report, is_late = remedies.look(self.declared), time.monotonic() > deadline
            self.ask_slurm()
            started = self.status.slurmd_started if self.status else "None"
            has_rebooted = progress.boot != reboots.boot_id()
            is_away = has_rebooted and started in (progress.slurmd_started, "None")
            if any(is_late or not f.code.startswith(_SLOW_TO_CLEAR) for f in report.faults):
                return report
            if is_late or not (is_away or report.faults):
                return None if is_away else report
            time.sleep(2)

    def _verdict(self, order: Order, progress: _Progress) -> Verdict | None:
        report = self._settled_look(progress)
        if report is None or not self.may_act_on(order):
            return None
        test, fault = "", None
        if report.is_sound:
            test, fault = remedies.deep_test(
                self.expected, repairs.failed_test_in(self.ask_slurm())
            )
            report = remedies.look(self.declared) if test else report  # a load can bring it back
        if report.doubt and not report.faults:
            fault = Fault(report.doubt, "the node could not be checked in full")
        return Verdict(order.number, next(iter(report.faults), fault), test)

    def _begin(self, order: Order) -> _Progress | None:
        report = remedies.look(self.declared)
        self.save_evidence(report)
        if not (self.may_act_on(order) and self.status):  # the evidence can take minutes
            return None
        units = tuple(remedies.running_watchers()) if order.stage is Stage.RESET else ()
        progress = _Progress(order.number, reboots.boot_id(), self.status.slurmd_started, units)
        write_json(_LAST_ORDER, progress._asdict())
        evidence.forget()
        health.logged([f"repair: carrying out the {order.stage}"])
        if order.stage is Stage.RESET and (fault := remedies.reset(report, self.expected, units)):
            return progress._replace(verdict=Verdict(order.number, fault))
        return progress

    def carry_out(self, order: Order) -> None:
        progress: _Progress | None = _progress()
        if progress and progress.order == order.number and progress.verdict:
            return
        if not self.may_act_on(order):
            return
        with apply_lock.alone(snapshot.GPU_WORK):
            if not (progress and progress.order == order.number):
                progress = self._begin(order)
            if progress is None:
                return
            is_same_boot, verdict = progress.boot == reboots.boot_id(), progress.verdict
            if order.stage is Stage.REBOOT and is_same_boot:
                fault = remedies.reboot(self.expected)
                verdict = fault and Verdict(order.number, fault)
            else:
                if is_same_boot:
                    remedies.after_a_reset(self.expected, progress.stopped_units)
                verdict = verdict or self._verdict(order, progress)
            if verdict:
                write_json(_LAST_ORDER, progress._replace(verdict=verdict)._asdict())

    def work(self) -> None:
        seen = read_file(snapshot.PATH)
        is_sent = self.send()
        reason, report = self.status.view.reason if self.status else "", snapshot.load() or Report()
        if is_sent and not report.faults and not reason.startswith(REPAIR_REASON):
            atomic.write(snapshot.SETTLED, seen.encode(), 0o600)
        else:
            Path(snapshot.SETTLED).unlink(missing_ok=True)
        if not report.faults:
            evidence.forget()
        if order := repairs.order_in(reason):
            self.carry_out(order)
            self.send()
        elif reason and evidence.is_due(report) and self.is_empty():
            self.save_evidence(report)


def _for_this_host() -> _Worker:
    declared = for_this_host()
    declared.use_conf_server()
    return _Worker(declared)


def work() -> Json:
    with apply_lock.only_one("repair") as is_alone:
        if is_alone:
            _for_this_host().work()
    return {}


def report_now() -> None:
    """For `clustergen repair`, which does not wait for the next health check."""
    with apply_lock.only_one("repair") as is_alone:
        if is_alone:
            worker = _for_this_host()
            remedies.look(worker.declared)
            worker.send()
            Path(snapshot.SETTLED).unlink(missing_ok=True)
