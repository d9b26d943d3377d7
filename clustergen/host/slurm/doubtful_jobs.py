"""The jobs of a restored queue, where no database can say which of them have run since the backup.

A second run would overwrite the results of the first. So the pending jobs are held for their
owners, and a running job is cancelled if its node no longer has it. slurmctld would start jobs as
soon as it is up, so it first runs for a moment with both of its schedulers off.
"""

from __future__ import annotations

import contextlib
import re
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, Refused, counted, first_few, warning
from clustergen.host.core import atomic
from clustergen.host.core.programs import environment, output, run
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.slurm import closed_partitions, daemons, scontrol

JobsOnNodes = Mapping[str, Sequence[str]]  # it has only the nodes that have answered

_RECORD = STATE / "doubtful-jobs.json"
_CONF, _QUIET_CONF = Path("/etc/slurm/slurm.conf"), Path("/etc/slurm/.restoring.conf")
_NO_SCHEDULING = "SchedulerParameters=sched_interval=-1,bf_interval=-1\nDebugFlags=NO_CONF_HASH\n"
_LONGEST_RUN = "1h"  # in case this process is killed
_JOBS_AT_ONCE = 500
_FIELDS = (
    *("JobArrayID", "JobID", "State", "PriorityLong", "SubmitTime", "StartTime"),
    *("BatchFlag", "BatchHost", "HetJobOffset"),
)


def note(backed_up_at: float, on_nodes: JobsOnNodes) -> None:
    write_json(_RECORD, {"backed_up_at": backed_up_at, "on_nodes": on_nodes})


def without_scheduling(slurm_conf: str) -> str:
    others = re.sub(r"(?im)^\s*(SchedulerParameters|DebugFlags)\s*=.*$", "", slurm_conf)
    return f"{others}\n{_NO_SCHEDULING}"


@contextlib.contextmanager
def _slurmctld_that_starts_no_job() -> Iterator[None]:
    text = without_scheduling(_CONF.read_text(errors="surrogateescape"))
    atomic.write(_QUIET_CONF, text.encode(errors="surrogateescape"), 0o644)
    with subprocess.Popen(
        ["timeout", _LONGEST_RUN, "slurmctld", "-D", "-f", _QUIET_CONF],
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as slurmctld:
        try:
            deadline = time.monotonic() + daemons.WAIT_SECONDS
            while not run("scontrol", "show", "partition", timeout=10).ok:
                if slurmctld.poll() is not None or time.monotonic() > deadline:
                    message = "slurmctld does not start on the restored state:\n"
                    fix = "fix that, and run `clustergen restore` again"
                    raise Refused.of("daemon-down", message + daemons.last_words("slurmctld"), fix)
                time.sleep(0.25)
            yield
        finally:
            slurmctld.terminate()  # it saves its state first
            _QUIET_CONF.unlink()


class Queued(NamedTuple):
    """As squeue writes each field."""

    id: str
    number: str  # by which the nodes know the job
    state: str
    priority: str
    submitted: str
    started: str
    is_batch: str
    batch_host: str
    component: str  # of a heterogeneous job


def to_hold(queue: Sequence[Queued], backed_up_at: float) -> list[str]:
    """After an interrupted restore, the queue may have newer jobs. Those are not held."""
    pending = (job for job in queue if job.state == "PENDING" and job.priority != "0")
    return [
        scontrol.without_throttle(job.id) for job in pending if int(job.submitted) <= backed_up_at
    ]


def to_cancel(queue: Sequence[Queued], backed_up_at: float, on_nodes: JobsOnNodes) -> list[str]:
    """Only a batch script is sure to have a process, and a heterogeneous job has one script."""
    return [
        job.id
        for job in queue
        if job.state in ("RUNNING", "SUSPENDED") and int(job.started) <= backed_up_at
        if job.is_batch == "1" and job.component in ("N/A", "0")
        if job.batch_host in on_nodes and job.number not in on_nodes[job.batch_host]
    ]


def _for_each(command: Sequence[str], jobs: Sequence[str]) -> None:
    for start in range(0, len(jobs), _JOBS_AT_ONCE):
        output(*command, *jobs[start : start + _JOBS_AT_ONCE], timeout=600)


def settle() -> list[Finding]:
    """Before slurmctld starts on the restored state. Before any other start, it does nothing."""
    if (record := read_json(_RECORD)) is None:
        return []
    is_started = daemons.is_active("slurmctld")  # by hand, after an interrupted restore
    with contextlib.nullcontext() if is_started else _slurmctld_that_starts_no_job():
        queue = list(map(Queued._make, scontrol.queue(_FIELDS, "--all")))
        held = to_hold(queue, record["backed_up_at"])
        names = [name for job in held for name in closed_partitions.for_scontrol(job)]
        _for_each(["scontrol", "uhold"], names)
        _for_each(["scancel", "--quiet"], to_cancel(queue, **record))
    atomic.remove(_RECORD)
    if not held:
        return []
    message = (
        f"{counted(len(held), 'pending job')} of the backup may have run since, and no database "
        f"can tell, so each is held: {first_few(held)}"
    )
    fix = "ask each owner to run `scontrol release JOB` if it has not run, or else to cancel it"
    return [warning("jobs-held", message, fix)]
