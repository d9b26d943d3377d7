"""What the admin has accepted, and what a plan would cost beyond that."""

from collections.abc import Iterator
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, error, first_few
from clustergen.host.spec import job_risks
from clustergen.planning.plan import Plan


class Consent(NamedTuple):
    job_loss: bool = False
    access_loss: bool = False
    drain_seconds: float | None = None  # how long to wait for jobs at risk, if at all
    reboot: bool = False


def _of_jobs(plan: Plan, waits: bool) -> Iterator[Finding]:
    if plan.jobs and not waits:
        wait = "" if plan.restored else "wait for them with --drain, or "
        message = f"this change would kill jobs {job_risks.described(plan.jobs)}"
        yield error("jobs-at-risk", message, f"{wait}pass --accept-job-loss")
    if (plan.drain.risks or plan.driver_batches) and not plan.controller.jobs_known:
        message = "this change can kill jobs, and slurmctld cannot say which there are"
        yield error("jobs-at-risk", message, "start slurmctld, or pass --accept-job-loss")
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


def objections(plan: Plan, consent: Consent) -> Iterator[Finding]:
    if not consent.job_loss:
        yield from _of_jobs(plan, consent.drain_seconds is not None)
    users = sorted({user for step in plan.steps for user in step.users})
    if users and not consent.access_loss:
        message = f"{first_few(users)} would lose access"
        yield error("access-at-risk", message, "correct the model, or pass --accept-access-loss")
    reservations = [name for step in plan.steps for name in step.reservations]
    if reservations and not consent.access_loss:
        message = f"Slurm would delete reservation {first_few(reservations)}"
        fix = "move or delete it with scontrol, or pass --accept-access-loss"
        yield error("reservation-at-risk", message, fix)


def beyond(approved: Plan, fresh: Plan) -> Iterator[Finding]:
    """What has become due since a plan was approved. A host that was silent then is left out."""
    was_silent = {host for finding in approved.silent for host in finding.nodes}
    work: dict[str, list[str]] = {}
    for (host, role), action in fresh.actions.items():
        if host not in was_silent and approved.actions.get((host, role)) != action:
            work.setdefault(f"{action} for {role}", []).append(host)
    news = [f"{what} on {hostlist.fold(hosts)}" for what, hosts in work.items()]
    losses = {(step.users, step.reservations) for step in approved.steps} | {((), ())}
    news += [step.text for step in fresh.steps if (step.users, step.reservations) not in losses]
    news += [
        f"jobs {risk.relation} {hostlist.fold(risk.names)} would end"
        for risk in fresh.drain.risks
        if risk not in approved.drain.risks and not was_silent.issuperset(risk.names)
    ]
    if news:
        message = f"the cluster has changed since the plan was made: {first_few(news, 5)}"
        yield error("unplanned-work", message, "apply again: the new plan will show it")
