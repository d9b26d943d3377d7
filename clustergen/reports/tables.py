"""The report as tables of plain values, which every format shows alike. Pure."""

import datetime
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clustergen.reports.collect import Usage
from clustergen.reports.usage import Job

Cell = str | float | None
LOW_MEMORY = 0.2
MANY_CPUS = 2  # times a node's even share
KNOWN_ENOUGH = 0.8  # of the measured hours must have an occupancy, for it to give the band
# Mila's user documentation: under 5%, about 10%, about 30%, and 50% and up.
BANDS = ((0.05, "critical waste"), (0.2, "poor"), (0.5, "good"), (2, "great"))


class Column(NamedTuple):
    key: str  # in CSV and JSON
    title: str
    kind: str = "number"  # or text, hours, ratio, seconds


class Table(NamedTuple):
    key: str
    title: str
    columns: Sequence[Column]
    size: int
    rows: Callable[[], Iterable[Sequence[Cell]]]  # made as they are written, as they may be many


def band(occupancy: float | None) -> str | None:
    return None if occupancy is None else next(name for top, name in BANDS if occupancy < top)


@dataclass
class Total:
    jobs: int = 0
    allocated: float = 0
    measured: float = 0
    used: float = 0
    occupancy_hours: float = 0
    occupied: float = 0
    used_without_occupancy: float = 0

    def add(self, job: Job, part: float = 1) -> None:
        self.jobs += 1
        self.allocated += part * job.allocated
        self.measured += part * job.measured
        self.used += part * (job.used or 0)
        if job.occupancy is not None:
            self.occupancy_hours += part * job.measured
            self.occupied += part * job.measured * job.occupancy
        else:
            self.used_without_occupancy += part * (job.used or 0)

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


def _text(key: str, title: str = "") -> Column:
    return Column(key, title or key.capitalize(), "text")


USE = (
    Column("allocated_gpu_hours", "GPU-hours", "hours"),
    Column("used_gpu_hours", "Used", "hours"),
    Column("unused_gpu_hours", "Unused", "hours"),
    Column("unknown_gpu_hours", "Unknown", "hours"),
    Column("utilization", "Utilisation", "ratio"),
    Column("sm_occupancy", "Occupancy", "ratio"),
    _text("band"),
)
_WHO = (_text("job"), _text("name"), _text("user"), _text("account"))
_MEMORY = Column("peak_memory", "Peak memory", "ratio")


def total_of(jobs: Iterable[Job]) -> Total:
    total = Total()
    for job in jobs:
        total.add(job)
    return total


def _totals(
    key: str, title: str, jobs: list[Job], parts: Callable[[Job], Iterable[tuple[str, float]]]
) -> Table:
    totals: dict[str, Total] = {}
    for job in jobs:
        for name, part in parts(job):
            (totals.get(name) or totals.setdefault(name, Total())).add(job, part)
    order = sorted(
        totals.items(), key=lambda item: (item[1].used - item[1].measured, -item[1].allocated)
    )
    rows = [(name, total.jobs, *total.cells()) for name, total in order]
    columns = (_text(key, title), Column("jobs", "Jobs"), *USE)
    return Table(
        f"{key}s",
        f"By {title if title.startswith('GPU') else key}",
        columns,
        len(rows),
        lambda: rows,
    )


def _by_date(job: Job) -> Iterator[tuple[datetime.date, float]]:
    """Each day on which it ran, in this machine's time, with that day's part of its hours."""
    (start, end), now = job.span, job.span[0]
    while now < end:
        day = datetime.date.fromtimestamp(now)
        midnight = datetime.datetime.combine(day + datetime.timedelta(1), datetime.time())
        until = min(midnight.timestamp(), end)
        yield day, (until - now) / (end - start)
        now = until


def _days(jobs: Iterable[Job]) -> Table:
    """The latest comes first. A job's wait counts on the day on which it started."""
    totals, waits = (
        defaultdict[datetime.date, Total](Total),
        defaultdict[datetime.date, list[int]](list),
    )
    for job in jobs:
        for day, part in _by_date(job):
            totals[day].add(job, part)
        if job.waited is not None:
            waits[datetime.date.fromtimestamp(job.span[0])].append(job.waited)
    rows = [
        (
            str(day),
            totals[day].jobs,
            *totals[day].cells(),
            round(statistics.median(waits[day])) if waits[day] else None,
            max(waits[day], default=None),
        )
        for day in sorted(totals, reverse=True)
    ]
    columns = (
        _text("day"),
        Column("jobs", "Jobs"),
        *USE,
        Column("median_wait_seconds", "Median wait", "seconds"),
        Column("longest_wait_seconds", "Longest wait", "seconds"),
    )
    return Table("days", "By day", columns, len(rows), lambda: rows)


def _gpus(job: Job) -> float:
    return sum(count for _, count in job.size.gpus)


def _listing(
    key: str,
    title: str,
    jobs: list[Job],
    columns: Sequence[Column],
    cells: Callable[[Job], Sequence[Cell]],
) -> Table:
    return Table(
        key, title, (*_WHO, *columns), len(jobs), lambda: ((*j[:4], *cells(j)) for j in jobs)
    )


def tables(usage: Usage) -> Iterator[Table]:
    """Within each, what leaves the most GPU-hours unused comes first."""
    jobs = sorted(usage.jobs, key=lambda job: ((job.used or 0) - job.measured, -job.allocated))
    yield _totals("account", "Account", jobs, lambda job: [(job.account, 1)])
    yield _totals("user", "User", jobs, lambda job: [(job.user, 1)])
    yield _totals("type", "GPU type", jobs, lambda j: ((t, n / _gpus(j)) for t, n in j.size.gpus))
    yield _days(jobs)

    def idle(job: Job) -> list[float]:
        return [seconds for seconds in job.idle if seconds >= usage.idle_after]

    yield _listing(
        "idle",
        "Running jobs whose GPUs sit idle",
        [job for job in jobs if job.idle and idle(job)],
        (
            Column("gpus", "GPUs"),
            Column("idle_gpus", "Idle"),
            Column("idle_seconds", "For", "seconds"),
        ),
        lambda job: (job.size.devices, len(idle(job)), round(max(idle(job)))),
    )
    yield _listing(
        "low_memory",
        f"Jobs that use under {LOW_MEMORY:.0%} of their GPUs' memory",
        [job for job in jobs if job.memory is not None and job.memory < LOW_MEMORY],
        (USE[0], _MEMORY),
        lambda job: (job.allocated, job.memory),
    )
    yield _listing(
        "many_cpus",
        f"Jobs with over {MANY_CPUS} times a node's share of CPUs a GPU",
        [
            j
            for j in jobs
            if (fair := j.size.fair_cpus_per_gpu) and j.size.cpus_per_gpu > MANY_CPUS * fair
        ],
        (
            USE[0],
            Column("cpus_per_gpu", "CPUs a GPU"),
            Column("node_cpus_per_gpu", "The node's share"),
        ),
        lambda job: (job.allocated, job.size.cpus_per_gpu, job.size.fair_cpus_per_gpu),
    )
    yield _listing(
        "jobs",
        "By job",
        jobs,
        (
            _text("state"),
            _text("type", "GPU type"),
            Column("gpus", "GPUs"),
            *USE,
            _MEMORY,
            Column("kwh", "kWh", "hours"),
        ),
        lambda j: (
            j.state,
            "+".join(t for t, _ in j.size.gpus),
            _gpus(j),
            *total_of([j]).cells(),
            j.memory,
            j.kwh,
        ),
    )
    # Slurm also gives the user root a share beside these accounts, which turns 60% into 59%.
    at_the_top = sum(share.share or 0 for share in usage.shares if not share.depth)
    parents: list[str] = []
    rows = []
    for share in usage.shares:
        parents[share.depth :] = [share.account]
        own = share.share / at_the_top if share.share and not share.depth else share.share
        rows.append((share.account, ["root", *parents][-2], own, share.usage))
    columns = (
        _text("account"),
        _text("parent"),
        Column("share", "Share", "ratio"),
        Column("usage", "Usage", "ratio"),
    )
    yield Table(
        "shares",
        "Each account's share and usage, among its siblings",
        columns,
        len(rows),
        lambda: rows,
    )
