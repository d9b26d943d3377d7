"""Works out the limits by which Slurm holds each budget, from what its account has used."""

from __future__ import annotations

import datetime
import re
import time
from collections.abc import Iterator, Mapping, Sequence

from clustergen.host.core.programs import output
from clustergen.host.slurm import gpu_ledger, job_records
from clustergen.host.spec import budgets
from clustergen.host.spec.associations import Associations, Entry, Kind, lineage
from clustergen.host.spec.budgets import Budget, Standing
from clustergen.host.spec.times import seconds_in

TIMER_SECONDS = 300


def standings(
    declared: Mapping[str, Budget], parents: Mapping[str, str], moment: float, may_keep: bool
) -> list[Standing]:
    """In the periods that `moment` lies in, by the end of that day or until now."""
    if not declared:
        return []
    then = datetime.datetime.fromtimestamp(moment)
    first = min(budget.days(then.date())[0] for budget in declared.values())
    ledger = gpu_ledger.read(max(int(job_records.midnight(str(first), 0)), 1), parents, may_keep)
    return [
        budgets.standing(name, budget, ledger.with_those_below(name), then)
        for name, budget in declared.items()
    ]


def at_the_end_of(
    period: job_records.Period, declared: Mapping[str, Budget], parents: Mapping[str, str]
) -> list[Standing]:
    """For `report`, which changes nothing."""
    return standings(declared, parents, period.bounds(time.time())[1] - 1, may_keep=False)


def kept_for(interval: int, settings: Mapping[str, str]) -> float:
    """The part of Slurm's count of past use that does not decay before the limit is next set."""
    half_life = seconds_in(settings.get("prioritydecayhalflife", ""))
    seconds = interval + (seconds_in(settings.get("prioritycalcperiod", "")) or 0)
    return float(0.5 ** (seconds / half_life)) if half_life else 1


def counted_by_slurm() -> dict[str, int]:
    """Each account's decayed GPU-minutes."""
    text = output("sshare", "-nP", "--format=Account,User,GrpTRESRaw", timeout=300)
    rows = re.findall(r"(?m)^ *([^|]+)\|\|(?:.*,)?gres/gpu=(\d+)", text)
    return {account: int(minutes) for account, minutes in rows}


def limits(
    declared: Mapping[str, Budget],
    below: Sequence[str],
    stored: Associations,
    settings: Mapping[str, str],
) -> Iterator[Entry]:
    """`settings` are those of the running slurmctld, and are empty if none runs.

    The accounts `below` those with a budget get limits too, as slurmctld may not hand them down.
    """
    # First, so that a job that ends meanwhile is counted twice, and never left out.
    counted, kept = counted_by_slurm() if settings else {}, kept_for(TIMER_SECONDS, settings)
    entries = {entry.key: entry.values for entry in stored.entries}
    parents = {key[1]: own["Parent"] for key, own in entries.items() if own.get("Parent")}
    left = {
        one.account: one.left for one in standings(declared, parents, time.time(), may_keep=True)
    }
    return limits_for(left, declared, below, stored, counted, kept)


def limits_for(
    left: Mapping[str, float],
    declared: Mapping[str, Budget],
    below: Sequence[str],
    stored: Associations,
    counted: Mapping[str, int],
    kept: float,
) -> Iterator[Entry]:
    """`left` has the GPU-hours that each budget still has."""
    entries = {entry.key: entry.values for entry in stored.entries}
    for name in (*declared, *(name for name in below if name not in declared)):
        above = (key[1] for key in lineage(entries, ("account", name, "")) if key[1] in declared)
        on_one = (budgets.limit_on_one_job(declared[one], left[one]) for one in above)
        values = {budgets.ON_ONE_JOB: str(min(on_one, default=""))}
        if name in declared:
            on_all = budgets.limit_on_all_jobs(left[name], counted.get(name, 0), kept)
            values[budgets.ON_ALL_JOBS] = str(on_all)
        yield Entry(Kind.ACCOUNT, name, "", values, partial=True)
