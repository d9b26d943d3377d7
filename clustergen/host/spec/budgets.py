"""A budget of GPU-hours: its days, what is left of it, and the limits by which Slurm holds it."""

from __future__ import annotations

import datetime
import math
from collections.abc import Mapping
from typing import NamedTuple

MONTHS_OF = {"month": 1, "quarter": 3, "year": 12}
# The account's limits that hold a budget: on all its jobs together, and on one job.
ON_ALL_JOBS, ON_ONE_JOB = "GrpTRESMins gres/gpu", "MaxTRESMins gres/gpu"
_DAY = datetime.timedelta(1)


class Budget(NamedTuple):
    hours: float
    period: str  # a key of MONTHS_OF, or its first and last day as 2026-01-01/2026-05-31

    @classmethod
    def parse(cls, text: str) -> Budget:
        hours, _, period = text.partition("/")
        return cls(float(hours), period)

    def __str__(self) -> str:
        return f"{self.hours:.12g}/{self.period}"

    @property
    def renews(self) -> bool:
        return self.period in MONTHS_OF

    def days(self, today: datetime.date) -> tuple[datetime.date, datetime.date]:
        """The first and the last day of the present period."""
        if not self.renews:
            first, last = map(datetime.date.fromisoformat, self.period.split("/"))
            return first, last
        length = MONTHS_OF[self.period]
        begun = (today.month - 1) // length * length
        years, month = divmod(begun + length, 12)
        renewal = datetime.date(today.year + years, month + 1, 1)
        return datetime.date(today.year, begun + 1, 1), renewal - _DAY


class Standing(NamedTuple):
    """Its amounts are GPU-hours."""

    account: str
    first_day: str
    last_day: str
    granted: float
    used: float
    left: float  # none before its first day and after its last
    runs_out: str  # the day on which it did, or will at its pace so far; empty if it lasts


def standing(
    account: str, budget: Budget, hours_by_day: Mapping[str, float], now: datetime.datetime
) -> Standing:
    first, last = budget.days(now.date())
    used, runs_out = 0.0, ""
    for day in sorted(
        day for day in hours_by_day if str(first) <= day <= str(min(last, now.date()))
    ):
        used += hours_by_day[day]
        runs_out = runs_out or (day if (budget.hours - used) * 60 < 1 else "")
    left = max(budget.hours - used, 0) if first <= now.date() <= last else 0
    if used and left and not runs_out:
        days_so_far = (now - datetime.datetime.combine(first, datetime.time())) / _DAY
        lasts = days_so_far * budget.hours / used
        runs_out = str(first + int(lasts) * _DAY) if lasts < (last - first).days + 1 else ""
    return Standing(account, str(first), str(last), budget.hours, used, left, runs_out)


def limit_on_all_jobs(left: float, counted_minutes: int, kept: float) -> int:
    """Slurm starts a job if it fits between the limit and Slurm's own count of past use.

    That count decays. `kept` is the part of it that remains until the limit is set again.
    """
    minutes = math.floor(left * 60 + 1e-6)
    return minutes and minutes + round(counted_minutes * kept)


def limit_on_one_job(budget: Budget, left: float) -> int:
    """Slurm refuses a larger job when it is submitted."""
    return math.floor((budget.hours if budget.renews else left) * 60 + 1e-6)
