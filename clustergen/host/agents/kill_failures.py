"""Slurm's UnkillableStepProgram: tells a false "Kill task failed" from a true one.

slurmstepd runs this program just before it drains the node with that reason. In Slurm 24.05 and
24.11, two threads of an extern step can wait for each other after the job's last process has ended.
This program records whether that has happened, and the health check then takes the drain back.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from collections.abc import Sequence

from clustergen.findings import Json
from clustergen.host.core.text_files import names_in, read_file
from clustergen.host.slurm import scontrol
from clustergen.host.spec.declaration import for_this_host
from clustergen.host.spec.node_spec import KILL_FAILED
from clustergen.host.spec.slurm_state import NodeView

# A file for each slurmstepd that gave up, named by its pid. The file holds the reason that the node
# had before, which is "" for a node in service. It holds null, or nothing, if the drain must stay.
_RECORDS = "/run/clustergen-kill-failures"
_PROC = "/proc"
_EXTERN_STEP = str(0xFFFFFFFC)
_EXITING = 0x4  # among the flags in /proc/PID/stat
_SECONDS_BETWEEN_LOOKS = 1


def _is_of_job(job: str, folder: str) -> bool:
    return bool(re.search(rf"/job_{job}\b", read_file(f"{folder}/cgroup")))


def _unfinished_threads(job: str, stepd: str) -> set[str]:
    """Each thread is looked at, because the first one of a hung process is often a zombie."""
    found = set()
    for pid in (name for name in names_in(_PROC) if name.isdigit() and int(name) != os.getpid()):
        for thread in names_in(f"{_PROC}/{pid}/task"):
            folder = f"{_PROC}/{pid}/task/{thread}"
            fields = read_file(f"{folder}/stat").rpartition(")")[2].split()
            if not fields or fields[0] in "ZX":
                continue
            if pid == stepd:
                is_unfinished = fields[0] == "D"  # it waits for a disk, and not for itself
            else:  # cgroup v1 no longer shows the job of a thread that hangs as it exits
                is_unfinished = bool(int(fields[6]) & _EXITING) or _is_of_job(job, folder)
            if is_unfinished:
                found.add(thread)
    return found


def has_job_ended(job: str, stepd: str) -> bool:
    """False also if that cannot be told, as when jobs have no cgroups."""
    if not _is_of_job(job, f"{_PROC}/{stepd}"):
        return False
    first = _unfinished_threads(job, stepd)
    time.sleep(_SECONDS_BETWEEN_LOOKS)  # a sound process of another job may just be exiting
    later = _unfinished_threads(job, stepd)
    return not any(t in first or _is_of_job(job, f"{_PROC}/{t}") for t in later)


def reason_before(view: NodeView | None) -> str | None:
    """None for a state that a drain or an undrain would not bring back."""
    if view is None or view.flags & {"DOWN", "FAIL"}:
        return None
    return (view.reason or None) if "DRAIN" in view.flags else ""


def record() -> Json:
    declared, stepd = for_this_host(), str(os.getppid())
    # In the race, two threads give up in turn. The second run sees the drain of the first, and
    # may start after slurmstepd has gone.
    is_first = read_file(f"{_PROC}/{stepd}/comm") == "slurmstepd" and stepd not in names_in(
        _RECORDS
    )
    if declared.health != "drain" or not is_first:
        return {}
    os.makedirs(_RECORDS, 0o700, exist_ok=True)
    with open(f"{_RECORDS}/{stepd}", "w") as file:  # first, so that a crash here keeps the drain
        is_extern = os.environ["SLURM_STEP_ID"] == _EXTERN_STEP
        if is_extern and has_job_ended(os.environ["SLURM_JOB_ID"], stepd):
            declared.use_conf_server()
            json.dump(reason_before((scontrol.nodes(declared.node) or {}).get(declared.node)), file)
    return {}


def recorded() -> dict[str, str | None]:
    """The oldest first. There are none while a slurmstepd of theirs may yet drain the node."""
    pids = names_in(_RECORDS)
    if any(os.path.exists(f"{_PROC}/{pid}") for pid in pids):
        return {}
    reasons: dict[str, str | None] = {}
    for pid in sorted(pids, key=lambda pid: os.stat(f"{_RECORDS}/{pid}").st_mtime_ns):
        reasons[pid] = None
        with contextlib.suppress(ValueError):
            reasons[pid] = json.loads(read_file(f"{_RECORDS}/{pid}"))
    return reasons


def forget(pids: Sequence[str]) -> None:
    for pid in pids:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{_RECORDS}/{pid}")


def reason_to_restore(reasons_before: Sequence[str | None], view: NodeView) -> str | None:
    """None leaves the node as it is, and "" returns the node to service."""
    if view.reason != KILL_FAILED or None in reasons_before:
        return None
    return next((reason for reason in reversed(reasons_before) if reason != KILL_FAILED), None)
