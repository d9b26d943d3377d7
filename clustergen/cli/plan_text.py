"""A plan as text for the admin, and as JSON."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clustergen import hostlist
from clustergen.findings import Json, first_few

if TYPE_CHECKING:
    from clustergen.planning.plan import Plan
    from clustergen.planning.priorities import Forecast

_SHOWN = 25  # steps of one kind, and jobs; --json has them all


def as_data(plan: "Plan") -> Json:
    grouped: dict[tuple[str, str], list[str]] = {}
    for (host, role), action in plan.actions.items():
        grouped.setdefault((role, action), []).append(host)
    return {
        "steps": [step._asdict() for step in plan.steps],
        "controller": plan.controller.activation,
        "actions": [
            {"role": role, "action": action, "hosts": hosts}
            for (role, action), hosts in grouped.items()
        ],
        "jobs_at_risk": [
            {key: getattr(job, key) or None for key in ("id", "user", "state", "nodes", "ends")}
            for job in plan.jobs
        ],
        "priorities": plan.forecast
        and {key: [one._asdict() for one in own] for key, own in plan.forecast._asdict().items()},
    }


def _steps(plan: "Plan") -> Iterator[str]:
    counts = dict.fromkeys((step.action for step in plan.steps), 0)
    for step in plan.steps:
        counts[step.action] += 1
        if counts[step.action] <= _SHOWN or any(
            (step.jobs, step.users, step.reservations, step.loses)
        ):
            yield f"  {step.action:<12}{step.text}"
            if step.users:
                yield f"{'':14}users: {first_few(step.users)}"
    for action, count in counts.items():
        if count > _SHOWN:
            yield f"  {action:<12}and {count - _SHOWN} more"


def _listed(title: str, rows: list[str]) -> Iterator[str]:
    if rows:
        yield title
    yield from (f"  {row}" for row in rows[:_SHOWN])
    if len(rows) > _SHOWN:
        yield f"  and {len(rows) - _SHOWN} more"


def _jobs(plan: "Plan") -> Iterator[str]:
    """Each once, and first those that keep a drain waiting the longest."""
    jobs = sorted(plan.jobs, key=lambda job: job.ends or "never", reverse=True)
    rows = [f"{job.id:<11} {job.user:<12} {job.nodes or '-':<15} {job.outlook}" for job in jobs]
    return _listed("jobs at risk:", rows)


def _factors(shown: tuple[float, float] | None) -> str:
    return " to ".join(dict.fromkeys(f"{factor:.2f}" for factor in shown or ())) or "none"


def _priorities(forecast: "Forecast") -> Iterator[str]:
    """Of many accounts, those that change come first."""
    accounts, jobs = sorted(forecast.accounts, key=lambda a: a.before == a.after), forecast.jobs
    rows = [f"{a.account:<20} {_factors(a.before):<12} -> {_factors(a.after)}" for a in accounts]
    yield from _listed("the fair-share factors of each account's users, before and after:", rows)
    rows = []
    for job in jobs:
        place = f"place {job.place_before} -> {job.place_after}"
        priority = f"priority {job.priority_before} -> {job.priority_after}"
        rows.append(f"{job.job:<11} {job.user:<12} {job.account:<12} {place:<18} {priority}")
    moved = sum(job.place_before != job.place_after for job in jobs)
    title = f"the pending jobs in their new order; {moved:,} of {len(jobs):,} change places:"
    yield from _listed(title, rows)


def described(plan: "Plan") -> str:
    lines = list(_steps(plan))
    if plan.controller.exists and plan.controller.activation:
        how = "restarts" if plan.controller.activation == "restart" else "is reconfigured"
        hosts = hostlist.fold(sorted(plan.hosts("slurm_config"), key=hostlist.natural))
        lines.append(f"slurmctld {how}" + (f"; the files go to {hosts}" if hosts else ""))
    lines += _priorities(plan.forecast) if plan.forecast else ()
    return "\n".join([*lines, *_jobs(plan)])
