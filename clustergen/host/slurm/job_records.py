"""The accounting records that `report` needs, in batches, as sacct yields them."""

from __future__ import annotations

import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from clustergen.findings import Refused
from clustergen.host.core.programs import environment, output


class Record(NamedTuple):
    id: str
    label: str  # 12_3 for a task of an array
    user: str
    account: str
    state: str
    start: str
    end: str
    elapsed: str
    nodes: str
    resources: str
    comment: str
    name: str
    eligible: str = ""  # from when it could have started
    partition: str = ""


COLUMNS = "JobIDRaw,JobID,User,Account,State,Start,End,ElapsedRaw,NodeList,AllocTRES,SystemComment"
COLUMNS += ",JobName,Eligible,Partition"
_JOBS_IN_A_SLICE, _JOBS_IN_A_LINE = 200_000, 500
_FIRST_SLICE_SECONDS, _SHORTEST_SLICE_SECONDS = 86_400, 6 * 3600
_REQUEUE_SECONDS = 300  # a requeued job that is cancelled can end before it is eligible again


def records(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    """A job's name may hold line breaks. It cannot hold the delimiter, which is new each time."""
    text, size = "", len(Record._fields)
    for line in lines:
        text += line
        fields = text.split(delimiter)
        if len(fields) > size:
            yield Record._make(fields[:size])
            text = ""


def _between(start: int, end: int) -> Iterator[Record]:
    """The records of all jobs that were queued or ran at some time in between."""
    delimiter = f"<{os.urandom(4).hex()}>"
    command = ["sacct", "--allusers", "--allocations", "--duplicates", "--noheader", "--parsable"]
    command += [f"--delimiter={delimiter}", f"--starttime=uts{start}", f"--endtime=uts{end}"]
    with tempfile.TemporaryFile("w+") as complaints:
        with subprocess.Popen(
            [*command, f"--format={COLUMNS}"],
            stdout=subprocess.PIPE,
            stderr=complaints,
            encoding="utf-8",
            errors="replace",
            env={**environment(), "SLURM_TIME_FORMAT": "%s"},
        ) as sacct:
            yield from records(sacct.stdout or (), delimiter)
        if sacct.returncode:
            complaints.seek(0)
            message = f"sacct failed: {' '.join(complaints.read().split())[-300:]}"
            raise Refused.of("command-failed", message, "see that slurmdbd runs")


def in_slices(
    start: int, now: int, between: Callable[[int, int], Iterable[Record]]
) -> Iterator[Record]:
    """slurmdbd and sacct hold a whole answer in memory, so the period is asked for in slices.

    The latest slice comes first. A job is in every slice that it touches, and counts where it ends.
    """
    end, seconds = now, _FIRST_SLICE_SECONDS
    while end > start:
        begin, count = max(end - seconds, start), 0
        for record in between(begin, min(end + _REQUEUE_SECONDS, now)):
            count += 1
            if end == now or (record.end.isdigit() and int(record.end) < end):
                yield record
        growth = min(max(_JOBS_IN_A_SLICE / (count or 1), 0.25), 8)
        end, seconds = begin, max(int(seconds * growth), _SHORTEST_SLICE_SECONDS)


def in_period(start: int, end: int) -> Iterator[Record]:
    return in_slices(start, end + 1, _between)


class Period(NamedTuple):
    """Days are the controller's, written as 2026-12-31. With no last day, it lasts until now."""

    since: int | str  # seconds before its end, or its first day
    last_day: str | None = None

    def bounds(self, now: float) -> tuple[float, float]:
        end = min(midnight(self.last_day, 1), now) if self.last_day else now
        start = end - self.since if isinstance(self.since, int) else midnight(self.since, 0)
        return min(max(start, 1), end), end


def midnight(day: str, days_later: int) -> float:
    year, month, number = map(int, day.split("-"))
    return time.mktime((year, month, number + days_later, 0, 0, 0, 0, 0, -1))


class Opening(NamedTuple):
    """What comes before the jobs."""

    start: float
    end: float
    shares: Sequence[Sequence[str]]  # sshare's rows of the accounts


def stream(period: Period) -> Iterator[Opening | list[Record]]:
    """An opening, the jobs in lists, and an empty list that says that nothing is missing."""
    start, end = period.bounds(time.time())
    shares = output("sshare", "-nP", "--format=Account,User,NormShares,EffectvUsage", timeout=300)
    rows = [line.split("|") for line in shares.splitlines()]
    yield Opening(start, end, [[row[0], *row[2:]] for row in rows if not row[1]])
    wanted = (
        record
        for record in in_slices(int(start), int(end) + 1, _between)
        if "gres/" in record.resources or record.comment
    )
    while jobs := list(itertools.islice(wanted, _JOBS_IN_A_LINE)):
        yield jobs
    yield []
