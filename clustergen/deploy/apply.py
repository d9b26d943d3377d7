"""`plan` against the live cluster, and `apply`: lock, plan, rehearse, hold, change, validate."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from clustergen.deploy import history
from clustergen.deploy.lock import locked
from clustergen.deploy.plan import Plan, Scope, running_config
from clustergen.deploy.planner import make_plan
from clustergen.deploy.playbook import Run, Task, run_playbook
from clustergen.deploy.rehearsal import rehearse
from clustergen.findings import Finding, Refused, error, fold_nodes, has_errors, warning
from clustergen.fleet.observe import observe
from clustergen.fleet.remote import Connection, ask_one
from clustergen.fleet.validate import validate
from clustergen.model.loader import Site
from clustergen.model.lowering.associations import ledger
from clustergen.node.expected import HOLD_REASON
from clustergen.node.scontrol import Job
from clustergen.rendering import role_inputs
from clustergen.rendering.folder import site_files, write_folder
from clustergen.rendering.inventory import Orders
from clustergen.slurm import meaning
from clustergen.textfile import read_text


class Consent(NamedTuple):
    job_loss: bool = False
    access_loss: bool = False
    drain_seconds: float | None = None  # how long to wait for jobs at risk, if at all


class Admin(Protocol):
    def approve(self, plan: Plan) -> None:
        """Raises if the plan is not to be carried out."""

    def tell(self, text: str) -> None: ...

    def task(self, task: Task) -> None: ...


class Outcome(NamedTuple):
    plan: Plan
    changes: list[Task]
    findings: list[Finding]


def plan_live(site: Site, scope: Scope, files: Mapping[str, str] | None = None) -> Plan:
    connection, config = Connection.to(site.cluster), site.config
    groups = role_inputs.host_groups(site)
    primary, wanted = (
        groups["slurm_primary"][0],
        ledger(site.cluster) if config.has_database else None,
    )
    unix = sorted(
        {group for partition in config.partitions for group in partition.items("AllowGroups")}
    )
    seen = observe(connection, groups["slurm_managed"], primary, wanted, unix)
    plan = make_plan(site, files or site_files(site), seen, scope)
    old = running_config(seen.controller, config.release) if plan.retired else None
    if old:  # the model no longer says where these are
        known = {name: node.address for name, node in meaning.nodes(old).items()}
        plan.addresses = {n: known[n] for n in plan.retired if known.get(n, n) != n}
        leaving = observe(
            Connection(connection.ssh, {**plan.addresses, **connection.addresses}), plan.retired
        )
        plan.due["to_retire"] = [
            host
            for host, state in leaving.hosts.items()
            if "slurmd" in state.running or "slurmd" in state.receipts
        ]
        for finding in leaving.silent:
            plan.findings.append(
                warning(
                    "not-stopped",
                    "its slurmd cannot be stopped from here",
                    "stop it by hand",
                    nodes=finding.nodes,
                )
            )
    return plan


def _password_at_hand(site: Site) -> Iterator[Finding]:
    database, place = site.cluster.accounting.database, site.cluster.place("accounting", "database")
    if database.password_file:
        read_text(database.password_file.expanduser(), place)
    if database.password_env and not os.environ.get(database.password_env):
        message = f"{database.password_env} is not set in the environment"
        yield error("database-password", message, "export it, and apply again", place)


def _at_risk(jobs: list[Job], problem: str, fix: str) -> Finding:
    listed = ", ".join(f"{job.id} ({job.user}, {job.state.lower()})" for job in jobs[:30])
    return error("jobs-at-risk", f"{problem}: {listed}{', ...' * (len(jobs) > 30)}", fix)


def _objections(site: Site, plan: Plan, consent: Consent) -> Iterator[Finding]:
    yield from _password_at_hand(site) if plan.due.get("slurmdbd") else ()
    jobs = list(dict.fromkeys(job for step in plan.steps for job in step.jobs))
    users = sorted({user for step in plan.steps for user in step.users})
    if jobs and not consent.job_loss and consent.drain_seconds is None:
        message = f"this change would kill jobs {', '.join(jobs[:30])}{', ...' * (len(jobs) > 30)}"
        yield error(
            "jobs-at-risk", message, "wait for them with --drain, or pass --accept-job-loss"
        )
    if not (plan.jobs_known or consent.job_loss) and (
        plan.nodes_to_hold or plan.partitions_to_hold
    ):
        message = "this change can kill jobs, and slurmctld cannot say which there are"
        yield error("jobs-at-risk", message, "start slurmctld, or pass --accept-job-loss")
    if users and not consent.access_loss:
        message = f"{', '.join(users[:30])}{', ...' * (len(users) > 30)} would lose access"
        yield error("access-at-risk", message, "correct the model, or pass --accept-access-loss")


def _clear_the_way(site: Site, plan: Plan, consent: Consent, admin: Admin) -> None:
    """Drains what is about to change, even if it is idle: a pending job could start there."""
    connection, primary = Connection.to(site.cluster), site.cluster.controllers.names[0]
    request = {"nodes": plan.nodes_to_hold, "partitions": plan.partitions_to_hold}
    deadline, pause, told = time.monotonic() + (consent.drain_seconds or 0), 1.0, 0
    while jobs := plan.at_risk(
        [Job(**j) for j in ask_one(connection, primary, "hold", request)["jobs"]]
    ):
        # A pending job that asks for a drained node by name would never start.
        stuck = [
            job
            for job in jobs
            if job.is_pending and not set(job.partitions) & set(plan.partitions_to_hold)
        ]
        if consent.job_loss and (time.monotonic() >= deadline or stuck == jobs):
            break
        if not consent.job_loss and (stuck or consent.drain_seconds is None):
            ask_one(connection, primary, "release", {"but": []})
            fix = "move or cancel them, or pass --accept-job-loss"
            raise Refused(_at_risk(stuck or jobs, "this change would kill jobs", fix))
        if time.monotonic() >= deadline:
            fix = "apply again later; the drains stay until this or the old model is applied"
            raise Refused(_at_risk(jobs, "the deadline has passed, and these jobs remain", fix))
        if told != len(jobs):
            admin.tell(f"draining: waiting for jobs {', '.join(job.id for job in jobs[:10])}")
        told, pause = len(jobs), min(pause * 1.3, 30)
        time.sleep(max(min(pause, deadline - time.monotonic()), 0))
    ask_one(connection, primary, "hold", {**request, "cleared": plan.target})


def _change(site: Site, plan: Plan, lock: int, admin: Admin) -> tuple[Run, bool]:
    """Returns whether the previous files had to be brought back, too."""
    with tempfile.TemporaryDirectory(prefix="clustergen-") as name:
        folder = Path(name)
        write_folder(site, folder, orders=Orders(plan.due, plan.variables, plan.addresses))
        run = run_playbook(folder, "site.yml", lock, admin.task)
        if not (plan.old and run.failed_while_open):
            return run, False
        admin.tell("the controller does not run on the new files; bringing the previous ones back")
        undo = run_playbook(folder, "revert.yml", lock, admin.task)
    if not has_errors(undo.findings):
        undo.findings.append(
            warning(
                "reverted",
                "the previous files are back, and Slurm runs on them",
                "correct the model",
            )
        )
    return run._replace(findings=run.findings + undo.findings), True


def _validate_and_resume(site: Site, plan: Plan, scope: Scope) -> list[Finding]:
    """A node that was drained for the change returns only if it is as declared."""
    findings = validate(
        site,
        None
        if scope.hosts is None
        else ",".join(sorted(scope.hosts | set(plan.nodes_to_hold) - set(plan.retired))),
    ).findings
    if "slurm" not in scope.parts or not (
        plan.has_holds or plan.nodes_to_hold or plan.partitions_to_hold
    ):
        return findings
    faulty = {node for f in findings if f.severity == "error" for node in f.nodes}
    request = {"but": sorted(faulty)}
    ask_one(Connection.to(site.cluster), site.cluster.controllers.names[0], "release", request)
    lifted = [f for f in findings if f.code == "node-drained" and HOLD_REASON in f.message]
    still = [
        f._replace(nodes=tuple(n for n in f.nodes if n in faulty), fix="mend it, and apply again")
        for f in lifted
    ]
    return [f for f in findings if f not in lifted] + [f for f in still if f.nodes]


def apply(site: Site, scope: Scope, consent: Consent, admin: Admin) -> Outcome:
    connection, files = Connection.to(site.cluster), site_files(site)
    primary = site.cluster.controllers.names[0]
    with locked(connection, primary, history.who()) as lock:
        plan = plan_live(site, scope, files)
        findings = [*plan.findings, *_objections(site, plan, consent)]
        if has_errors(findings):
            return Outcome(plan, [], fold_nodes([*plan.silent, *findings]))
        run = Run([], [])
        if plan.steps:
            admin.approve(plan)
            findings += (
                rehearse(site, files, plan, connection) if plan.old and plan.activation else ()
            )
            if has_errors(findings):
                return Outcome(plan, [], findings)
            if plan.controller_answers and (plan.nodes_to_hold or plan.partitions_to_hold):
                _clear_the_way(site, plan, consent, admin)
        if any(plan.due.values()):
            if plan.old:
                history.record(site, "begun")
            run, reverted = _change(site, plan, lock, admin)
            failed = has_errors(run.findings)
            if not (failed and plan.old is None):
                history.record(
                    site,
                    "reverted"
                    if reverted
                    else "failed"
                    if failed
                    else "done"
                    if scope.is_whole
                    else "partial",
                )
            if reverted and plan.controller_answers and run.findings[-1].code == "reverted":
                ask_one(connection, primary, "release", {"but": []})
        findings += run.findings
        if not has_errors(findings):
            findings += _validate_and_resume(site, plan, scope)
        reported = {
            node
            for f in findings
            if f.code in ("host-unreachable", "probe-failed")
            for node in f.nodes
        }
        silent = [f for f in plan.silent if not reported.issuperset(f.nodes)]
        return Outcome(plan, run.changes, fold_nodes([*silent, *findings]))
