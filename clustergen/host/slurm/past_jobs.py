"""What `replay` needs of the accounting, as `sacct -P` prints it."""

from __future__ import annotations

import time
from typing import NamedTuple

from clustergen.host.core.programs import output
from clustergen.host.slurm.job_records import Period

COLUMNS = (
    "JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,ReqTRES,AllocTRES,"
    "Reservation,Constraints"
)
_SLICE_SECONDS = 7 * 86400  # slurmdbd and sacct hold a whole answer in memory


class PastJobs(NamedTuple):
    start: str  # of the period, by the controller's clock
    text: str


def start_of(period: Period) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(period.bounds(time.time())[0]))


def read(period: Period, seconds_before: int) -> PastJobs:
    """A job that spans two slices is listed twice."""
    start, end = map(int, period.bounds(time.time()))
    parts = [COLUMNS.replace(",", "|") + "\n"]
    for first in range(max(start - seconds_before, 1), end, _SLICE_SECONDS):
        times = f"--starttime=uts{first}", f"--endtime=uts{min(first + _SLICE_SECONDS, end + 1)}"
        parts.append(output("sacct", "-aXDnP", *times, f"--format={COLUMNS}", timeout=1800))
    return PastJobs(start_of(period), "".join(parts))
