"""The jobs of a report: their totals in memory, and the jobs themselves in a temporary database.

A million jobs would take most of a gigabyte as Python objects.
"""

import errno
import marshal
import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from clustergen.reports.totals import Totals
from clustergen.reports.usage import Job, Size

LOW_MEMORY = 0.2
MANY_CPUS = 2  # times a node's even share
# The lists of jobs, as bits.
ALL, IDLE, WITH_LOW_MEMORY, WITH_MANY_CPUS = 1, 2, 4, 8


class Jobs:
    def __init__(self, jobs: Iterable[Job], idle_after: int) -> None:
        self.idle_after, self.totals = idle_after, Totals()
        self._counts, self._sizes = Counter[int](), dict[Size, int]()
        self._database = sqlite3.connect("")  # on the disk, and gone when it is closed
        weakref.finalize(self, self._database.close)
        try:
            self._database.execute("CREATE TABLE jobs (unused, allocated, lists, job)")
            self._database.executemany("INSERT INTO jobs VALUES (?, ?, ?, ?)", map(self._add, jobs))
            self._database.execute("CREATE INDEX waste ON jobs (unused DESC, allocated DESC)")
        except sqlite3.OperationalError as problem:
            message = f"the report's temporary file in TMPDIR or /var/tmp: {problem}"
            raise OSError(errno.ENOSPC, message) from None

    def idle_gpus(self, job: Job) -> list[float]:
        """For each of its GPUs that has been idle for long enough, the seconds."""
        return [seconds for seconds in job.idle if seconds >= self.idle_after]

    def _lists_of(self, job: Job) -> int:
        lists, fair = ALL, job.size.fair_cpus_per_gpu
        if job.idle and self.idle_gpus(job):
            lists |= IDLE
        if job.memory is not None and job.memory < LOW_MEMORY:
            lists |= WITH_LOW_MEMORY
        if fair and job.size.cpus_per_gpu > MANY_CPUS * fair:
            lists |= WITH_MANY_CPUS
        return lists

    def _add(self, job: Job) -> tuple[float, float, int, bytes]:
        lists, size = self._lists_of(job), self._sizes.setdefault(job.size, len(self._sizes))
        self.totals.add(job)
        self._counts[lists] += 1
        plain: Any = (job[:5], size, job[6:])
        return job.measured - (job.used or 0), job.allocated, lists, marshal.dumps(plain)

    def __len__(self) -> int:
        return self.count(ALL)

    def count(self, kind: int) -> int:
        return sum(count for lists, count in self._counts.items() if lists & kind)

    def listed(self, kind: int) -> Iterator[Job]:
        """The job that leaves the most GPU-hours unused comes first."""
        query = "SELECT job FROM jobs WHERE lists & ? ORDER BY unused DESC, allocated DESC"
        sizes = list(self._sizes)
        for (packed,) in self._database.execute(query, (kind,)) if self.count(kind) else ():
            before, size, after = marshal.loads(packed)
            yield Job._make((*before, sizes[size], *after))
