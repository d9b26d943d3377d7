"""Each account's GPU-hours by day, from Slurm's records.

A stretch of time is counted once and then kept. So each run asks sacct only for the last minutes,
and a restore of an older database gives no hours back.
"""

from __future__ import annotations

import copy
import datetime
import re
import time
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from clustergen.host.core.programs import run
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.slurm import job_records

_RECORD = STATE / "gpu-hours.json"
_SETTLE_SECONDS = 120  # by then, a job's start or end is in the database

Hours = dict[str, dict[str, float]]  # by account and day


class Ledger(NamedTuple):
    start: int
    end: int
    hours: Hours
    parents: dict[str, str]  # an account that has been deleted still counts in those above it

    def with_those_below(self, top: str) -> dict[str, float]:
        """The hours by day."""
        total: dict[str, float] = {}
        for account, days in self.hours.items():
            above = [account]
            while self.parents.get(above[-1], above[0]) not in above:
                above.append(self.parents[above[-1]])
            for day, hours in days.items() if top in above else ():
                total[day] = total.get(day, 0) + hours
        return total


class _Run(NamedTuple):
    account: str
    gpus: int
    start: int
    end: int

    def add_to(self, hours: Hours, start: int, end: int) -> None:
        moment, end = max(self.start, start), min(self.end, end)
        while moment < end:
            day = str(datetime.date.fromtimestamp(moment))
            until = min(int(job_records.midnight(day, 1)), end)
            own = hours.setdefault(self.account, {})
            own[day] = own.get(day, 0) + self.gpus * (until - moment) / 3600
            moment = until


def _runs(start: int, end: int, known: Collection[str] | None) -> Iterator[_Run]:
    """A record with no end, of a job that slurmctld does not know, is a runaway's."""
    for record in job_records.in_period(start, end):
        gpus = re.search(r"(?:^|,)gres/gpu=(\d+)", record.resources)
        has_ended = record.end.isdigit()
        if gpus and record.start.isdigit() and (has_ended or known is None or record.id in known):
            until = int(record.end) if has_ended else end
            yield _Run(record.account, int(gpus[1]), int(record.start), until)


def _is_database_current() -> bool:
    """Whether slurmctld has no record that it has yet to hand to slurmdbd."""
    return bool(re.search(r"DBD Agent queue size: *0\b", run("sdiag").out))


def read(start: int, parents: Mapping[str, str], may_keep: bool) -> Ledger:
    """From `start`, or earlier, until now."""
    now, stored = int(time.time()), read_json(_RECORD)
    kept = Ledger(**stored) if stored else None
    if not (kept and start <= kept.end <= now):
        kept = Ledger(min(start, now), min(start, now), {}, {})
    queue = run("squeue", "--all", "-h", "--states=all", "--format=%A")
    known = set(queue.out.split()) if queue.ok else None
    settled = (
        max(now - _SETTLE_SECONDS, kept.end) if queue.ok and _is_database_current() else kept.end
    )
    for one in _runs(start, kept.start, known) if start < kept.start else ():
        one.add_to(kept.hours, start, kept.start)
    whole = copy.deepcopy(kept.hours)
    for one in _runs(kept.end, now, known):
        one.add_to(kept.hours, kept.end, settled)
        one.add_to(whole, kept.end, now)
    kept = Ledger(min(start, kept.start), settled, kept.hours, {**kept.parents, **parents})
    if may_keep and queue.ok:
        write_json(_RECORD, kept._asdict())
    return kept._replace(end=now, hours=whole)
