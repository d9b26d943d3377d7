"""Sums of GPU-hours over jobs. Pure."""

import datetime
import functools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import NamedTuple

from clustergen.reports.usage import Job

Cell = str | float | None
KNOWN_ENOUGH = 0.8  # of the measured hours must have an occupancy, for it to give the band
# Mila's user documentation: under 5%, about 10%, about 30%, and 50% and up.
BANDS = ((0.05, "critical waste"), (0.2, "poor"), (0.5, "good"), (2, "great"))
_QUARTER_HOUR = 900  # in every time zone, a day begins at a multiple of it


def band(occupancy: float | None) -> str | None:
    return None if occupancy is None else next(name for top, name in BANDS if occupancy < top)


@dataclass(slots=True)
class Total:
    jobs: int = 0
    allocated: float = 0
    measured: float = 0
    used: float = 0
    occupancy_hours: float = 0
    occupied: float = 0
    used_without_occupancy: float = 0

    def add(self, job: Job, part: float = 1) -> None:
        measured = part * job.measured
        used = measured * (job.utilization or 0)
        self.jobs += 1
        self.allocated += part * job.allocated
        self.measured += measured
        self.used += used
        if job.occupancy is None:
            self.used_without_occupancy += used
        else:
            self.occupancy_hours += measured
            self.occupied += measured * job.occupancy

    def add_total(self, other: "Total", part: float = 1) -> None:
        self.jobs += other.jobs
        for name in (field.name for field in fields(self)[1:]):
            setattr(self, name, getattr(self, name) + part * getattr(other, name))

    def band(self) -> str | None:
        """Occupancy is never above utilisation, so idle GPUs are waste on any card."""
        if not self.measured:
            return None
        if self.occupancy_hours >= KNOWN_ENOUGH * self.measured:
            return band(self.occupied / self.occupancy_hours)
        at_most = (self.occupied + self.used_without_occupancy) / self.measured
        return band(at_most) if at_most < BANDS[0][0] else None

    def cells(self) -> list[Cell]:
        known = self.measured > 0
        occupancy = self.occupied / self.occupancy_hours if self.occupancy_hours else None
        used, unused = (self.used, self.measured - self.used) if known else (None, None)
        utilization = self.used / self.measured if known else None
        hours = (self.allocated, used, unused, max(self.allocated - self.measured, 0))
        return [*hours, utilization, occupancy, self.band()]


class Owner(NamedTuple):
    account: str
    user: str
    gpus: tuple[tuple[str, float], ...]


@functools.lru_cache(4096)
def _day_of(quarter_hour: int) -> tuple[datetime.date, float]:
    """In this machine's time, with the moment at which that day ends."""
    day = datetime.date.fromtimestamp(quarter_hour * _QUARTER_HOUR)
    midnight = datetime.datetime.combine(day + datetime.timedelta(1), datetime.time())
    return day, midnight.timestamp()


class Totals:
    """A job's hours count on each day on which it ran, and its wait on the first.

    `hours` has the allocated GPU-hours by account, partition and GPUs.
    """

    def __init__(self) -> None:
        self._by_owner = defaultdict[tuple[str, str, tuple[tuple[str, float], ...]], Total](Total)
        self.hours = defaultdict[tuple[str, str, tuple[tuple[str, float], ...]], float](float)
        self.by_day = defaultdict[datetime.date, Total](Total)
        self.waits: dict[datetime.date, array[int]] = defaultdict(lambda: array("q"))

    def add(self, job: Job) -> None:
        self._by_owner[job.account, job.user, job.size.gpus].add(job)
        self.hours[job.account, job.partition, job.size.gpus] += job.allocated
        (start, end), now = job.span, job.span[0]
        while now < end:
            day, midnight = _day_of(int(now // _QUARTER_HOUR))
            if now == start and job.waited is not None:
                self.waits[day].append(job.waited)
            until = min(midnight, end)
            self.by_day[day].add(job, (until - now) / (end - start))
            now = until

    def by(self, parts: Callable[[Owner], Iterable[tuple[str, float]]]) -> dict[str, Total]:
        """`parts` names the rows in which an owner's jobs count, each with its part of them."""
        totals = defaultdict[str, Total](Total)
        for owner, total in self._by_owner.items():
            for name, part in parts(Owner(*owner)):
                totals[name].add_total(total, part)
        return totals

    def overall(self) -> Total:
        return self.by(lambda owner: [("", 1)]).get("", Total())
