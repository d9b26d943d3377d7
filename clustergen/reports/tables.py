"""The report as tables of plain values, which every format shows alike."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from clustergen.host.spec.budgets import Standing
from clustergen.reports import jobs as lists
from clustergen.reports.charges import Charge
from clustergen.reports.collect import Usage, lineage
from clustergen.reports.jobs import LOW_MEMORY, MANY_CPUS, Jobs
from clustergen.reports.totals import Cell, Owner, Total, Totals
from clustergen.reports.usage import Job


class Column(NamedTuple):
    key: str  # in CSV and JSON
    title: str
    kind: str = "number"  # or text, hours, ratio, seconds, rate, money


class Table(NamedTuple):
    key: str
    title: str
    columns: Sequence[Column]
    size: int
    rows: Callable[[], Iterable[Sequence[Cell]]]  # made as they are written, as they may be many
    adds_nothing: bool = False  # then people see it only if they ask for it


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
_CHARGE = Column("charge", "Charge", "money")
_MEMORY = Column("peak_memory", "Peak memory", "ratio")


def _use_of(job: Job) -> list[Cell]:
    total = Total()
    total.add(job)
    return total.cells()


def _by_type(owner: Owner) -> Iterator[tuple[str, float]]:
    whole = sum(count for _, count in owner.gpus)
    return ((kind, count / whole) for kind, count in owner.gpus)


def _totals(key: str, title: str, totals: dict[str, Total]) -> Table:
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


def _days(sums: Totals) -> Table:
    """The latest comes first."""
    totals, waits = sums.by_day, sums.waits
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


@functools.cache
def _gpus(by_type: tuple[tuple[str, float], ...]) -> tuple[str, float]:
    return "+".join(kind for kind, _ in by_type), sum(count for _, count in by_type)


def _listings(jobs: Jobs) -> Iterator[Table]:
    def listing(
        key: str,
        title: str,
        kind: int,
        columns: Sequence[Column],
        cells: Callable[[Job], Sequence[Cell]],
    ) -> Table:
        def rows() -> Iterator[Sequence[Cell]]:
            return ((*job[:4], *cells(job)) for job in jobs.listed(kind))

        return Table(key, title, (*_WHO, *columns), jobs.count(kind), rows)

    yield listing(
        "idle",
        "Running jobs whose GPUs sit idle",
        lists.IDLE,
        (
            Column("gpus", "GPUs"),
            Column("idle_gpus", "Idle"),
            Column("idle_seconds", "For", "seconds"),
        ),
        lambda job: (job.size.devices, len(jobs.idle_gpus(job)), round(max(jobs.idle_gpus(job)))),
    )
    yield listing(
        "low_memory",
        f"Jobs that use under {LOW_MEMORY:.0%} of their GPUs' memory",
        lists.WITH_LOW_MEMORY,
        (USE[0], _MEMORY),
        lambda job: (job.allocated, job.memory),
    )
    yield listing(
        "many_cpus",
        f"Jobs with over {MANY_CPUS} times a node's share of CPUs a GPU",
        lists.WITH_MANY_CPUS,
        (
            USE[0],
            Column("cpus_per_gpu", "CPUs a GPU"),
            Column("node_cpus_per_gpu", "The node's share"),
        ),
        lambda job: (job.allocated, job.size.cpus_per_gpu, job.size.fair_cpus_per_gpu),
    )
    yield listing(
        "jobs",
        "By job",
        lists.ALL,
        (
            _text("state"),
            _text("type", "GPU type"),
            Column("gpus", "GPUs"),
            *USE,
            _MEMORY,
            Column("kwh", "kWh", "hours"),
        ),
        lambda job: (job.state, *_gpus(job.size.gpus), *_use_of(job), job.memory, job.kwh),
    )


def _rolled_up(usage: Usage) -> Table:
    """Each account follows the one above it."""

    def chain(account: str) -> list[str]:
        return list(filter(usage.has, lineage(account, usage.parents)))

    totals = usage.jobs.totals.by(lambda owner: [(name, 1) for name in chain(owner.account)])
    owed = defaultdict[str, list[float | None]](list)
    for charge in usage.charges:
        for name in chain(charge.account):
            owed[name].append(charge.charge)
    rows = [
        (
            name,
            usage.parents.get(name, "root"),
            totals[name].jobs,
            *totals[name].cells(),
            sum(filter(None, owed[name])) if owed[name] and None not in owed[name] else None,
        )
        for name in sorted(totals, key=lambda name: chain(name)[::-1])
    ]
    columns = (_text("account"), _text("parent"), Column("jobs", "Jobs"), *USE, _CHARGE)
    adds_nothing = not (usage.charges or usage.parents.keys() & totals.keys())
    title = "By account, with the accounts below it"
    return Table("rollup", title, columns, len(rows), lambda: rows, adds_nothing)


def _charges(charges: Sequence[Charge]) -> Table:
    what = (_text("account"), _text("type", "GPU type"), _text("partition"))
    price = (Column("gpu_hours", "GPU-hours", "hours"), Column("rate", "Rate", "rate"), _CHARGE)
    columns = (*what, *price, _text("currency"))
    return Table("charges", "Charges", columns, len(charges), lambda: charges, not charges)


def _budgets(standings: Sequence[Standing]) -> Table:
    hours = (
        Column(f"{key}_gpu_hours", key.title(), "hours") for key in ("granted", "used", "left")
    )
    days = (_text("first_day", "From"), _text("last_day", "Until"))
    columns = (_text("account"), *days, *hours, _text("runs_out", "Runs out"))
    title = "Budgets in GPU-hours, each for its own period"
    return Table("budgets", title, columns, len(standings), lambda: standings, not standings)


def tables(usage: Usage) -> Iterator[Table]:
    """Within each, what leaves the most GPU-hours unused comes first."""
    totals = usage.jobs.totals
    yield _totals("account", "Account", totals.by(lambda owner: [(owner.account, 1)]))
    yield _rolled_up(usage)
    yield _budgets(usage.budgets)
    yield _charges(usage.charges)
    yield _totals("user", "User", totals.by(lambda owner: [(owner.user, 1)]))
    yield _totals("type", "GPU type", totals.by(_by_type))
    yield _days(totals)
    yield from _listings(usage.jobs)
    # Slurm also gives the user root a share beside these accounts, which turns 60% into 59%.
    at_the_top = sum(share.share or 0 for share in usage.shares if not share.depth)
    rows = []
    for share in (share for share in usage.shares if usage.has(share.account)):
        own = share.share / at_the_top if share.share and not share.depth else share.share
        rows.append((share.account, usage.parents.get(share.account, "root"), own, share.usage))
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
