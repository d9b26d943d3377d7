"""`apply` carries a plan out: lock, rehearse, drain, change, roll the driver, validate, resume."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen import hostlist
from clustergen.deploy import draining, history, orders, routine, secrets
from clustergen.deploy.admin import Admin
from clustergen.deploy.draining import Cleared, Drainer
from clustergen.deploy.events import Task
from clustergen.deploy.live import observed_plan, plan_and_probe
from clustergen.deploy.lock import locked
from clustergen.deploy.orders import Clearance
from clustergen.deploy.playbook import run_playbook
from clustergen.deploy.record import Run
from clustergen.deploy.rehearsal import rehearse
from clustergen.findings import Finding, Refused, fold_nodes, has_errors, warning
from clustergen.fleet.controller import through_failover
from clustergen.fleet.remote import Connection, Reply
from clustergen.fleet.survey import Heard, requests_for
from clustergen.fleet.validate import questions, validate
from clustergen.host.spec.node_spec import DOWN_REASON, HOLD_REASON
from clustergen.model.loader import Site
from clustergen.planning.changes import emptying
from clustergen.planning.consent import Consent, beyond, objections
from clustergen.planning.plan import Options, Plan
from clustergen.rendering.desired import Desired
from clustergen.rendering.folder import write_desired
from clustergen.rendering.inventory import Orders


class Outcome(NamedTuple):
    plan: Plan
    changes: list[Task]
    findings: list[Finding]


def _is_our_drain(finding: Finding) -> bool:
    ours = HOLD_REASON in finding.message or DOWN_REASON in finding.message
    return ours and finding.code in ("node-drained", "node-unavailable")


class _Work(NamedTuple):
    desired: Desired
    options: Options
    plan: Plan
    consent: Consent
    admin: Admin
    lock: int
    heard: Heard  # while the plan was made

    @property
    def site(self) -> Site:
        return self.desired.site

    def _play(self, name: str, told: Orders) -> Run:
        with tempfile.TemporaryDirectory(prefix="clustergen-") as folder:
            write_desired(self.desired, Path(folder), orders=told)
            return run_playbook(Path(folder), name, self.lock, self.admin)

    def _change(self, told: Orders) -> Run:
        plays = routine.plays_of(self.plan, told)
        if plays is None:
            return self._play("site.yml", told)
        # The controllers are probed last, as they have Slurm's view of all the others.
        controllers = self.desired.groups["slurm_controllers"]
        hosts = (
            h for h in told.due["slurm_config"] if h not in controllers and self.options.includes(h)
        )
        probes = requests_for(hosts, questions(self.site))
        return routine.run_plays(self.desired, told, plays, probes, self.admin)

    def _record(self, outcome: str) -> None:
        history.record(self.site, outcome, [step.text for step in self.plan.steps])

    def _revert(self, told: Orders, drainer: Drainer) -> list[Finding]:
        self.admin.tell("the change has failed; bringing Slurm's previous files back")
        findings = self._play("revert.yml", told).findings
        if has_errors(findings):
            return findings
        drainer.undo()
        message = "the change was reverted, and Slurm runs on its previous files"
        return [*findings, warning("reverted", message, "fix the error above, and apply again")]

    def _resume(
        self,
        validated: str | None,
        nodes: Sequence[str],
        partitions: Sequence[str] = (),
        probes: Mapping[str, Reply] = {},
    ) -> list[Finding]:
        """Validates, and of `nodes` returns to service only those that are as declared."""
        findings = validate(self.site, validated, heard=Heard(probes, self.heard.silent)).findings
        others = [finding for finding in findings if not _is_our_drain(finding)]
        faulty = {node for f in others if f.severity == "error" for node in f.nodes}
        sound = [node for node in nodes if node not in faulty]
        released = draining.release(self.site.cluster, sound, partitions)
        others = [
            f for f in others if f.code != "node-drained" or not set(f.nodes).issubset(released)
        ]
        fix = "fix what keeps it out, and apply again"
        still = (
            finding._replace(nodes=tuple(n for n in finding.nodes if n not in sound), fix=fix)
            for finding in findings
            if _is_our_drain(finding)
        )
        return others + [finding for finding in still if finding.nodes]

    def _roll(self, batch: Sequence[str]) -> Run:
        """A node that fails stays drained."""
        self.admin.tell(f"the driver of {hostlist.fold(batch)}")
        drainer = Drainer(self.site.cluster, self.consent, self.admin)
        try:
            drainer.clear(emptying(batch), "its driver is changing")
        except Refused as refusal:
            return Run([], refusal.findings)
        run = self._play("site.yml", orders.for_a_batch(batch, Clearance(self.consent)))
        if not has_errors(run.findings):
            judged = self._resume(",".join(batch), batch)
            run.findings.extend(
                f for f in judged if f.severity == "error" and {*f.nodes} & {*batch}
            )
        return run

    def _validate(self, unrolled: Sequence[str], probes: Mapping[str, Reply]) -> list[Finding]:
        hosts = self.options.hosts
        nodes = [node for node in self.plan.resumed_nodes if node not in unrolled]
        chosen = None if hosts is None else ",".join(sorted(hosts))
        return self._resume(chosen, nodes, self.plan.reopened_partitions, probes)

    def _clear(self, drainer: Drainer, was_asked: bool) -> Cleared:
        """After any wait, for the admin or for jobs, the plan is checked against the cluster."""
        plan, cleared = self.plan, Cleared()
        if plan.controller.answers and plan.drain.risks and not plan.restored:
            why = "its declaration is changing"
            cleared = drainer.clear(plan.drain, why, plan.controller.target)
        if was_asked or cleared.waited:
            fresh = observed_plan(self.desired, self.options, self.heard.silent)
            if problems := [f for f in (*fresh.findings, *beyond(plan, fresh)) if has_errors([f])]:
                raise Refused(*problems)
        return cleared

    def carry_out(self, was_asked: bool) -> Run:
        plan, drainer = self.plan, Drainer(self.site.cluster, self.consent, self.admin)
        cleared = self._clear(drainer, was_asked)
        told = orders.for_the_change(plan, self.desired, Clearance(self.consent, cleared.spared))
        # A change of accounts touches nothing that the probes saw.
        is_as_probed = not (was_asked or cleared.waited or plan.drain.risks or told.due["nodes"])
        is_as_probed &= all(role == "slurm_accounts" for _, role in plan.actions)
        probes = self.heard.probes if is_as_probed else {}
        has_plays = any(hosts for name, hosts in told.due.items() if name not in orders.MARKS)
        if not (has_plays or plan.driver_batches):
            return Run([], self._validate((), probes))
        if plan.controller.exists:
            self._record("begun")
        run = self._change(told) if has_plays else Run([], [])
        has_previous_files = told.due["slurm_config"] or told.due["to_remember"]
        if plan.controller.can_revert and has_previous_files and run.calls_for_a_revert:
            run.findings.extend(self._revert(told, drainer))
            self._record("reverted")
            return run
        stood, unrolled = not has_errors(run.findings), list(plan.driver_batches)
        while unrolled and not has_errors(run.findings):  # the first failure ends the roll
            step = self._roll(unrolled[0])
            run = Run(run.changes + step.changes, run.findings + step.findings)
            unrolled = unrolled if has_errors(step.findings) else unrolled[1:]
        failed = has_errors(run.findings)
        if plan.controller.exists or stood:
            self._record("failed" if failed else "done" if self.options.is_whole else "partial")
        if stood:
            waiting = [node for batch in unrolled for node in batch]
            findings = self._validate(waiting, run.probes or probes)
            run.findings.extend(() if failed else findings)
        return run


def apply(site: Site, options: Options, consent: Consent, admin: Admin) -> Outcome:
    site = through_failover(site)
    cluster, connection = site.cluster, Connection.to(site.cluster)
    desired = secrets.desired_with_secrets(site)
    with locked(connection, desired.primary, history.who()) as lock:
        plan, heard = plan_and_probe(desired, options)
        roles = {role for _, role in plan.actions}
        findings = [*plan.findings, *secrets.lacking(cluster, roles), *objections(plan, consent)]
        run, was_asked = Run([], []), False
        if plan.steps and not has_errors(findings):
            was_asked = admin.approve(plan)
            findings += rehearse(desired, plan, connection)
        if not has_errors(findings):
            run = _Work(desired, options, plan, consent, admin, lock, heard).carry_out(was_asked)
            findings += run.findings
    # The lock is not needed for this wait, which may take days.
    down = list(dict.fromkeys((*plan.marked_down, *plan.busy_down)))
    if down and plan.controller.exists and not has_errors(findings):
        findings = [finding for finding in findings if finding.code != "node-busy"]
        findings += Drainer(cluster, consent, admin).await_idle(down)
    silence = ("host-unreachable", "probe-failed")
    reported = {node for f in findings if f.code in silence for node in f.nodes}
    silent = [f for f in plan.silent if not reported.issuperset(f.nodes)]
    return Outcome(plan, run.changes, fold_nodes([*silent, *findings]))
