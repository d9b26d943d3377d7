"""What the admin has accepted, and what a plan would cost beyond that."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, error, first_few
from clustergen.host.spec import job_risks
from clustergen.host.spec.job_risks import Relation, Risk
from clustergen.host.spec.slurm_state import Job
from clustergen.planning.plan import Plan
from clustergen.steps import Loss, Step


class Consent(NamedTuple):
    job_loss: bool = False
    access_loss: bool = False
    drain_seconds: float | None = None  # how long to wait for jobs at risk, if at all
    reboot: bool = False
    record_loss: bool = False
    undoing: bool = False  # another admin's newer change


def harm_to(jobs: Sequence[Job], risks: Sequence[Risk]) -> str:
    """What a change would do to these jobs, in words."""
    stranded = job_risks.at_risk((r for r in risks if r.relation == Relation.STRANDED), jobs)
    killed = [job for job in jobs if job not in stranded]
    harms = [f"kill jobs {job_risks.described(killed)}"] if killed else []
    if stranded:
        harms.append(f"leave jobs {job_risks.described(stranded)} pending for good")
    return f"this change would {', and '.join(harms)}"


def _of_jobs(plan: Plan, waits: bool) -> Iterator[Finding]:
    if plan.jobs and not waits:
        wait = "" if plan.restored else "wait for them with --drain, or "
        message = harm_to(plan.jobs, plan.drain.risks)
        yield error("jobs-at-risk", message, f"{wait}pass --accept-job-loss")
    if (plan.drain.risks or plan.driver_batches) and not plan.controller.jobs_known:
        message = "this change can kill jobs, and slurmctld cannot say which there are"
        finding = error("jobs-at-risk", message, "start slurmctld, or pass --accept-job-loss")
        # In a rotation, slurmctld would end the jobs of the nodes that have the other key.
        fix = "first finish the rotation, with the cluster.yaml and the hosts that it began with"
        yield finding._replace(fix=fix) if plan.key_switch else finding
    if plan.orphans:
        message = (
            "these nodes run slurmd, but the controller is new and empty, "
            "so it would end their jobs"
        )
        fix = (
            "restore the controller with `clustergen restore`, "
            "or start afresh with --accept-job-loss"
        )
        yield error("controller-lost", message, fix, nodes=plan.orphans)


def _losing(plan: Plan, what: Loss) -> list[str]:
    return [step.text for step in plan.steps if step.loses == what]


def _of_access(plan: Plan) -> Iterator[Finding]:
    fix = "correct the model, or pass --accept-access-loss"
    if users := sorted({user for step in plan.steps for user in step.users}):
        yield error("access-at-risk", f"{first_few(users)} would lose access", fix)
    for text in _losing(plan, Loss.ACCESS):
        yield error("access-at-risk", f"this takes access or a setting away: {text}", fix)
    if reservations := [name for step in plan.steps for name in step.reservations]:
        message = f"Slurm would delete reservation {first_few(reservations)}"
        fix = "move or delete it with scontrol, or pass --accept-access-loss"
        yield error("reservation-at-risk", message, fix)


def objections(plan: Plan, consent: Consent) -> Iterator[Finding]:
    if not consent.job_loss:
        yield from _of_jobs(plan, consent.drain_seconds is not None)
    if not consent.access_loss:
        yield from _of_access(plan)
    flag = "--accept-job-loss" if plan.restored else "--accept-record-loss"
    for text in () if consent.record_loss else _losing(plan, Loss.RECORDS):
        message = f"records of jobs would be lost: {text}"
        yield error("records-at-risk", message, f"if you can do without them, pass {flag}")
    for text in () if consent.undoing else _losing(plan, Loss.OTHERS_CHANGE):
        fix = "bring that change into your cluster.yaml, as with `git pull`, or pass --accept-undo"
        yield error("stale-model", f"your cluster.yaml would {text}", fix)


def _losses(step: Step) -> object:
    """None if it has none. Its jobs come and go, and are looked at again before they are ended."""
    named = (step.users, step.reservations)
    return step.text if step.loses else named if any(named) else None


def beyond(approved: Plan, fresh: Plan, consent: Consent) -> Iterator[Finding]:
    """What has become due since a plan was approved. A host that was silent then is left out."""
    was_silent = {host for finding in approved.silent for host in finding.nodes}
    work: dict[str, list[str]] = {}
    for (host, role), action in fresh.actions.items():
        if host not in was_silent and approved.actions.get((host, role)) != action:
            work.setdefault(f"{action} for {role}", []).append(host)
    news = [f"{what} on {hostlist.fold(hosts)}" for what, hosts in work.items()]
    losses = {None, *map(_losses, approved.steps)}
    news += [step.text for step in fresh.steps if _losses(step) not in losses]
    news += [
        f"jobs {risk.relation} {hostlist.fold(risk.names)} would end"
        for risk in fresh.drain.risks
        if risk.relation != Relation.STRANDED
        if risk not in approved.drain.risks and not was_silent.issuperset(risk.names)
    ]
    stranded = [risk for risk in fresh.drain.risks if risk.relation == Relation.STRANDED]
    if not consent.job_loss and (jobs := job_risks.at_risk(stranded, fresh.jobs)):
        news.append(f"jobs {job_risks.described(jobs)} would never start")
    if news:
        message = f"the cluster has changed since the plan was made: {first_few(news, 5)}"
        yield error("unplanned-work", message, "apply again: the new plan will show it")
