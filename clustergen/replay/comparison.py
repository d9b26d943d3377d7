"""Adds the runs up, and tells a difference between the models from the noise. Pure."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clustergen import hostlist
from clustergen.findings import Word
from clustergen.replay.inside.run import Fate, Job, Outcome
from clustergen.replay.scene import Window

_SMALLEST_DIFFERENCE = 0.02  # as much as the runs change the jobs' lengths
_SIZES = {0: "no GPU", 1: "1 GPU", 4: "2-4 GPUs", 8: "5-8 GPUs", 32: "9-32 GPUs"}
_LARGEST = "over 32 GPUs"
_POINTS = 120  # of a plot over time


class Verdict(Word):
    SAME = "no difference"
    LOWER = "lower"
    HIGHER = "higher"
    UNKNOWN = "too few runs to tell"


class Range(NamedTuple):
    """Over the runs of one model."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float | None]) -> "Range | None":
        known = [value for value in values if value is not None]
        return cls(min(known), statistics.median(known), max(known)) if known else None


class Measure(NamedTuple):
    real: float | None
    old: Range | None  # None where no job of the group was accepted
    new: Range | None
    verdict: Verdict


class Row(NamedTuple):
    name: str
    jobs: int
    mean_wait: Measure  # seconds
    p95_wait: Measure
    gpu_hours: Measure


class Setback(NamedTuple):
    """Jobs that share one cause of not running."""

    cause: str
    jobs: list[str]


class Side(NamedTuple):
    """What the run with the true lengths shows of one model."""

    gpus: int
    refused: list[Setback]
    never_started: list[Setback]
    preempted: int
    budgets_ran_out: Mapping[str, str]
    busy_gpus: list[float]  # over the window


class Comparison(NamedTuple):
    window: Window
    runs: int
    whole: Row
    tables: Mapping[str, Sequence[Row]]  # by account, partition and size
    use: Measure  # the part of all GPUs that jobs held
    old: Side
    new: Side
    newly_refused: list[Setback]
    really_busy_gpus: list[float]


def verdict_of(old: Range | None, new: Range | None, runs: int, smallest: float) -> Verdict:
    """The ranges must not overlap. With 5 runs each, that happens by chance once in 126 times."""
    if old is None or new is None:
        return Verdict.SAME if old == new else Verdict.UNKNOWN
    gap = abs(new.median - old.median)
    is_small = gap <= max(smallest, _SMALLEST_DIFFERENCE * max(old.median, new.median))
    if is_small or (new.low <= old.high and old.low <= new.high):
        return Verdict.SAME
    if runs < 3:
        return Verdict.UNKNOWN
    return Verdict.LOWER if new.median < old.median else Verdict.HIGHER


def _size(job: Job) -> str:
    return next((name for most, name in _SIZES.items() if job.gpus <= most), _LARGEST)


def _p95(waits: Sequence[int]) -> float:
    return sorted(waits)[math.ceil(0.95 * len(waits)) - 1]


def _as_it_happened(window: Window) -> Outcome:
    def fate(job: Job) -> Fate:
        start = max(job.started, window.start)
        return Fate(job.submitted, [(start, start + job.length)])

    return Outcome(list(map(fate, window.jobs)), window.end, {})


def _figures(window: Window, members: Sequence[int], outcome: Outcome) -> list[float | None]:
    """A job that never started has waited at least until the end of the run."""
    waits, seconds = [], 0
    for index in members:
        fate, gpus = outcome.fates[index], window.jobs[index].gpus
        seconds += gpus * sum(max(min(end, window.end) - start, 0) for start, end in fate.ran)
        if index >= window.carried and not fate.refusal:
            waits.append((fate.ran[0][0] if fate.ran else outcome.ended) - fate.submitted)
    return [*((statistics.fmean(waits), _p95(waits)) if waits else (None, None)), seconds / 3600]


def _busy_gpus(window: Window, outcome: Outcome) -> list[float]:
    width, busy = (window.end - window.start) / _POINTS, [0.0] * _POINTS
    for job, fate in zip(window.jobs, outcome.fates, strict=True):
        for first, last in (((t - window.start) / width for t in span) for span in fate.ran):
            for point in range(int(first), min(math.ceil(last), _POINTS)):
                busy[point] += job.gpus * (min(last, point + 1) - max(first, point))
    return busy


def _setbacks(causes: Iterable[tuple[Job, str]]) -> list[Setback]:
    jobs = defaultdict[str, list[str]](list)
    for job, cause in causes:
        if cause:
            jobs[cause].append(job.id)
    return sorted((Setback(*pair) for pair in jobs.items()), key=lambda one: -len(one.jobs))


def _side(window: Window, outcome: Outcome, gpus: int) -> Side:
    pairs = list(zip(window.jobs, outcome.fates, strict=True))
    return Side(
        gpus,
        _setbacks((job, fate.refusal) for job, fate in pairs),
        _setbacks((job, "" if fate.ran else fate.reason) for job, fate in pairs),
        sum(fate.is_preempted for fate in outcome.fates),
        outcome.budgets_ran_out,
        _busy_gpus(window, outcome),
    )


def compare(
    window: Window, old: Sequence[Outcome], new: Sequence[Outcome], gpus: tuple[int, int]
) -> Comparison:
    real, runs = _as_it_happened(window), len(old)

    def row(name: str, members: Sequence[int]) -> Row:
        sides = ([_figures(window, members, one) for one in side] for side in (old, new))
        before, after = (map(Range.of, zip(*side, strict=True)) for side in sides)
        columns = zip(
            _figures(window, members, real),
            before,
            after,
            (window.step, window.step, 0),
            strict=True,
        )
        measures = (Measure(r, o, n, verdict_of(o, n, runs, least)) for r, o, n, least in columns)
        return Row(name, sum(index >= window.carried for index in members), *measures)

    def table(key: Callable[[Job], str], order: Callable[[str], Any]) -> Iterator[Row]:
        groups = defaultdict[str, list[int]](list)
        for index, job in enumerate(window.jobs):
            groups[key(job)].append(index)
        return (row(name, groups[name]) for name in sorted(groups, key=order))

    whole, hours = row("all jobs", range(len(window.jobs))), (window.end - window.start) / 3600
    delivered = whole.gpu_hours
    before, after = (
        Range(*(value / hours / count for value in side)) if side and count else None
        for side, count in zip((delivered.old, delivered.new), gpus, strict=True)
    )
    really = (delivered.real or 0) / hours / gpus[0] if gpus[0] else None
    refusals = zip(window.jobs, old[0].fates, new[0].fates, strict=True)
    return Comparison(
        window,
        runs,
        whole,
        {
            "account": list(table(lambda job: job.account, hostlist.natural)),
            "partition": list(table(lambda job: job.partition, hostlist.natural)),
            "size": list(table(_size, [*_SIZES.values(), _LARGEST].index)),
        },
        Measure(really, before, after, verdict_of(before, after, runs, 0)),
        _side(window, old[0], gpus[0]),
        _side(window, new[0], gpus[1]),
        _setbacks((job, "" if was.refusal else now.refusal) for job, was, now in refusals),
        _busy_gpus(window, real),
    )
