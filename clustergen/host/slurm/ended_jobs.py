"""Jobs that were running at a backup and have ended since, which its state shows as running.

slurmctld would hold their GPUs for half an hour, until it next has the nodes register.
"""

import re

from clustergen.host.core import atomic
from clustergen.host.core.programs import output, run
from clustergen.host.core.state import STATE, read_json, write_json

_RECORD = STATE / "jobs-that-ended.json"


def ended_runs(sacct: str) -> list[str]:
    """Each as its job's id and its start, which a requeued job's later run does not share."""
    return re.findall(r"(?m)^(\d+\|\d[^|]*)\|\d", sacct)


def note(since: str) -> None:
    """Before the restore replaces the database that knows of them."""
    period, fields = (f"--starttime={since}", "--endtime=now"), "--format=JobIDRaw,Start,End"
    ended = ended_runs(run("sacct", "-aXDnP", *period, fields, timeout=600).out)
    write_json(_RECORD, sorted({*(read_json(_RECORD) or ()), *ended}))


def cancel() -> None:
    """Once slurmctld answers on the restored state."""
    if (ended := read_json(_RECORD)) is None:
        return
    # %A is the id that sacct gave. For one task of an array, scancel would take it for all tasks.
    listed = output("squeue", "--all", "-h", "--states=running,suspended", "--format=%A|%S %i")
    running = dict(map(str.split, listed.splitlines()))
    if jobs := [running[one] for one in ended if one in running]:
        run("scancel", *jobs)
    atomic.remove(_RECORD)
