"""`reboot`: drains a few nodes at a time, reboots each between jobs, and validates it."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.deploy import history
from clustergen.deploy.live import reboot_plan
from clustergen.deploy.lock import locked
from clustergen.findings import Finding, Refused, error, fold_nodes, has_errors, warning
from clustergen.fleet.controller import in_charge
from clustergen.fleet.remote import Connection, Reply, answers_in, ask, ask_one
from clustergen.host.agents import patching, reboots
from clustergen.host.slurm import node_states
from clustergen.host.spec import job_risks
from clustergen.host.spec.cluster_status import ClusterStatus
from clustergen.host.spec.node_spec import HEALTH_REASON, NVIDIA, REBOOT_REASON
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.operations import drain_and_resume
from clustergen.operations.drain_and_resume import Done, jobs_on
from clustergen.rendering.desired import desired_state

# A reboot may fix what the health check found, and `validate` shows that. It cannot show that a
# node would now pass a deep test, so that drain stays for `resume`.
_OURS = (REBOOT_REASON, HEALTH_REASON)
_SSH_SECONDS = 30
_STAYS_DRAINED = "the node stays drained; fix this, and reboot it again"


class Roll(NamedTuple):
    reason: str
    batch: int  # how many nodes may be out for it at once
    deadline: float  # seconds to wait for a node's jobs
    boot_seconds: float
    timeout: float
    command: str | None = None  # runs on each drained node before its reboot
    only_if_needed: bool = False


class _Booting(NamedTuple):
    boot_id: str
    slurmd_started: str
    due: float


def next_nodes(waiting: Sequence[str], status: ClusterStatus, room: int) -> list[str]:
    """Idle nodes first, and then those whose jobs must end soonest."""
    ends = dict.fromkeys(waiting, "")
    for job in status.jobs:
        for node in (node for node in hostlist.expand(job.nodes) if node in ends):
            ends[node] = max(ends[node], job.ends or "never")
    return sorted(waiting, key=ends.__getitem__)[: max(room, 0)]


class _Rolling:
    def __init__(self, site: Site, roll: Roll, tell: Callable[[str], None]) -> None:
        self.site, self.roll, self.tell = site, roll, tell
        self.connection = Connection.to(site.cluster)
        self.head, self.status = in_charge(site.cluster)
        self.draining: dict[str, float] = {}  # until when each one's jobs are waited for
        self.booting: dict[str, _Booting] = {}
        self.taken: set[str] = set()  # those that were in service until this drained them
        self.rebooted: list[str] = []
        self.findings: list[Finding] = []
        self.has_failed = False
        self.desired = desired_state(site)
        self.locks, self.is_locked, self.is_kept_waiting = contextlib.ExitStack(), False, False

    def lock(self) -> None:
        """`apply` goes through the primary, or through the backup that is in charge."""
        with contextlib.ExitStack() as locks:
            who = f"{history.who()} (reboot)"
            for controller in dict.fromkeys((self.desired.primary, self.head)):
                lock = locks.enter_context(locked(self.connection, controller, who))
            lock.require()
            self.locks, self.is_locked = locks.pop_all(), True

    def unlock(self) -> None:
        """While it only waits for jobs, which may take days, others may change the cluster."""
        self.locks.close()
        self.is_locked = False

    def _has_lock(self) -> bool:
        try:
            if not self.is_locked:
                self.lock()
                self.head, self.status = in_charge(self.site.cluster)
        except Refused as refusal:
            if not self.is_kept_waiting:
                self.tell(f"waiting, as {refusal.findings[0].message}")
        self.is_kept_waiting = not self.is_locked
        return self.is_locked

    def _approved(self, nodes: Sequence[str]) -> list[str]:
        """Those that the planner lets reboot now."""
        refusals = reboot_plan(self.desired, nodes).findings if nodes else ()
        self._fail(*refusals)
        return [] if has_errors(refusals) else list(nodes)

    def _reason(self, node: str) -> str:
        return self.status.nodes[node].view.reason

    def _fail(self, *findings: Finding) -> None:
        self.findings += findings
        self.has_failed = self.has_failed or has_errors(findings)

    def drain(self, nodes: Sequence[str]) -> None:
        """An admin's reason stays. Under its own, the health check could resume the node."""
        ours = [n for n in nodes if not self._reason(n) or self._reason(n).startswith(_OURS)]
        self.taken.update(node for node in ours if not self._reason(node))
        if ours:
            request = call(node_states.drain, ours, REBOOT_REASON + self.roll.reason)
            ask_one(self.connection, self.head, request)
        self.draining.update(dict.fromkeys(nodes, time.monotonic() + self.roll.deadline))
        self.head, self.status = in_charge(self.site.cluster)  # with any job that came meanwhile
        for node in nodes:
            if jobs := jobs_on(self.status, [node]):
                self.tell(f"{node}: draining; waiting for jobs {job_risks.described(jobs)}")

    def give_up(self, nodes: Sequence[str]) -> None:
        """Returns those to service that were in it, as nothing has happened to them."""
        reasons = {n: REBOOT_REASON + self.roll.reason for n in nodes if n in self.taken}
        for node in nodes:
            del self.draining[node]
        if reasons:
            ask_one(self.connection, self.head, call(node_states.resume, reasons))

    def _lacks_its_driver(self, node: str, boot: patching.NextBoot) -> Finding | None:
        declared, kernel = self.site.config.line_of[node].declared, boot.kernel_without_driver
        if not (kernel and declared and declared.cards and declared.vendor == NVIDIA):
            return None
        message = f"the node was not rebooted, because kernel {kernel} has no NVIDIA driver"
        fix = f"install that kernel's headers, and run `dkms autoinstall -k {kernel}` there"
        return error("driver-not-built", message, fix, nodes=[node])

    def _prepared(self, nodes: Sequence[str]) -> list[str]:
        """Runs the admin's command on these nodes. Returns those that are then to be rebooted."""
        command, due, spared = self.roll.command, [], []
        if nodes and command is not None:
            self.tell(f"{hostlist.fold(nodes)}: running the command")
        seconds = _SSH_SECONDS + (0 if command is None else patching.COMMAND_SECONDS)
        requests = dict.fromkeys(nodes, call(patching.prepare, command))
        for node, outcome in ask(self.connection, requests, seconds).items():
            if not isinstance(outcome, Reply):
                del self.draining[node]
                self._fail(outcome._replace(fix=_STAYS_DRAINED))
            elif refusal := self._lacks_its_driver(node, outcome.answer):
                self.taken -= {node} if command is not None else set()  # the command has changed it
                self.give_up([node])
                self._fail(refusal)
            elif outcome.answer.need or not self.roll.only_if_needed:
                due.append(node)
            else:
                del self.draining[node]
                spared.append(node)
                self.tell(f"{node}: needs no reboot")
        self._return_to_service(spared)
        return due

    def reboot_the_empty(self) -> None:
        if any(not jobs_on(self.status, [node]) for node in self.draining) and not self._has_lock():
            return
        lifted = [
            n for n in self.draining if not self.status.nodes[n].view.flags & {"DRAIN", "DOWN"}
        ]
        empty = [n for n in self.draining if n not in lifted and not jobs_on(self.status, [n])]
        late = [n for n, due in self.draining.items() if n not in empty and due < time.monotonic()]
        for node in dict.fromkeys((*lifted, *late)):
            why = "someone has resumed it" if node in lifted else "its jobs outlast the deadline"
            fix = "run the command again for it"
            self.findings.append(
                error("not-rebooted", f"it was not rebooted, as {why}", fix, nodes=[node])
            )
            self.give_up([node])
        requests = dict.fromkeys(self._prepared(self._approved(empty)), call(reboots.reboot))
        for node, outcome in ask(self.connection, requests, _SSH_SECONDS).items():
            del self.draining[node]
            if isinstance(outcome, Reply):
                self.tell(f"{node}: rebooting")
                started, due = (
                    self.status.nodes[node].slurmd_started,
                    time.monotonic() + self.roll.boot_seconds,
                )
                self.booting[node] = _Booting(outcome.answer, started, due)
            else:
                self._fail(outcome._replace(fix=_STAYS_DRAINED))

    def _are_back(self) -> list[str]:
        """Those with a new boot, whose slurmd has registered since."""
        registered = {
            node: call(reboots.boot_id)
            for node, before in self.booting.items()
            if self.status.nodes[node].slurmd_started not in (before.slurmd_started, "None")
            and "NOT_RESPONDING" not in self.status.nodes[node].view.flags
        }
        boots = answers_in(ask(self.connection, registered, _SSH_SECONDS))
        return [node for node, boot in boots.items() if boot != self.booting[node].boot_id]

    def resume_the_booted(self) -> None:
        back = self._are_back()
        for node in [
            n for n in self.booting if n in back or self.booting[n].due < time.monotonic()
        ]:
            del self.booting[node]
            if node not in back:
                message = f"its slurmd is not back {self.roll.boot_seconds:g} s after the reboot"
                fix = "look at its console; when it is up, run `clustergen resume`"
                self._fail(error("not-resumed", message, fix, nodes=[node]))
        self.rebooted += back
        self._return_to_service(back)

    def _return_to_service(self, back: Sequence[str]) -> None:
        views = {n: self.status.nodes[n].view for n in back if self._reason(n).startswith(_OURS)}
        done = drain_and_resume.return_to_service(self.site, self.head, views, self.roll.timeout)
        self._fail(*done.findings)
        for node in done.nodes:
            self.tell(f"{node}: back in service")
        for node in (node for node in back if node not in views and self._reason(node)):
            message = f"the node stays out for its own reason: {self._reason(node)}"
            self.findings.append(
                warning("node-drained", message, "run `clustergen resume`", nodes=[node])
            )

    def run(self, nodes: Sequence[str]) -> Done:
        """A node that does not come back sound ends the roll, as the next might not either."""
        waiting, turns = list(nodes), drain_and_resume.pauses()
        while self.booting or (not self.has_failed and (waiting or self.draining)):
            room = self.roll.batch - len(self.draining) - len(self.booting)
            if chosen := [] if self.has_failed else next_nodes(waiting, self.status, room):
                waiting = [node for node in waiting if node not in chosen]
                self.drain(chosen)
                turns = drain_and_resume.pauses()
            if not self.has_failed:
                self.reboot_the_empty()
            if not self.booting:
                self.unlock()
            next(turns)
            self.head, self.status = in_charge(self.site.cluster)
            self.resume_the_booted()
        if left := [*self.draining, *waiting]:
            self.give_up(list(self.draining))
            message = "the node was not rebooted, because an earlier node failed"
            self.findings.append(error("not-rebooted", message, "fix that first", nodes=left))
        return Done(self.rebooted, fold_nodes(self.findings))


def reboot(site: Site, hosts: str, roll: Roll, tell: Callable[[str], None]) -> Done:
    nodes, cluster = drain_and_resume.compute_nodes(site, hosts), site.cluster
    drain_and_resume.refuse_servers(site, nodes)
    rolling = _Rolling(site, roll, tell)
    if unknown := list(drain_and_resume.unknown_to_slurm(nodes, rolling.status)):
        return Done([], unknown)
    down = [node for node in nodes if node in cluster.exceptions and cluster.exceptions[node].down]
    asleep = [n for n in nodes if "POWERED_DOWN" in rolling.status.nodes[n].view.flags]
    if off := list(dict.fromkeys((*down, *asleep))):
        message = "the node is marked down or powered down, and was not contacted"
        rolling.findings.append(warning("host-skipped", message, "start it first", nodes=off))
    chosen = [node for node in nodes if node not in off]
    if roll.only_if_needed and roll.command is None:  # the others need not even be drained
        requests = dict.fromkeys(chosen, call(patching.next_boot))
        boots = answers_in(ask(rolling.connection, requests, _SSH_SECONDS))
        if spared := [node for node in chosen if node in boots and not boots[node].need]:
            tell(f"{hostlist.fold(spared)}: needs no reboot")
        chosen = [node for node in chosen if node not in spared]
    try:
        rolling.lock()
        refusals = reboot_plan(rolling.desired, chosen).findings if chosen else ()
        return Done([], list(refusals)) if has_errors(refusals) else rolling.run(chosen)
    finally:
        rolling.unlock()
