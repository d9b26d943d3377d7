"""Tells which of the processes on a GPU belong to no job."""

from __future__ import annotations

import contextlib
import os
import pwd
import time
from collections.abc import Sequence

from clustergen.findings import printable
from clustergen.host.core.text_files import read_file
from clustergen.host.slurm.allocations import job_of

# These hold a GPU on a job's behalf, or to watch it. A user's program could take such a name, and
# so only escapes being reported.
_SERVICES = ("nvidia-cuda-mps", "nv-hostengine", "nvvs", "dcgm-exporter")
_EXIT_SECONDS = 2  # the process of a job that has just ended may still be freeing its memory


def _described(pid: int) -> str | None:
    try:
        uid = os.stat(f"/proc/{pid}").st_uid
    except FileNotFoundError:
        return None
    owner = str(uid)
    with contextlib.suppress(KeyError):
        owner = pwd.getpwuid(uid).pw_name
    name = printable(read_file(f"/proc/{pid}/comm"))
    return None if name.startswith(_SERVICES) else f"{pid} ({name}, user {owner})"


def _is_in_a_job(pid: int) -> bool:
    return "slurmstepd.scope/" in read_file(f"/proc/{pid}/cgroup") or bool(job_of(pid))


def among(pids: Sequence[int]) -> list[str]:
    strays = [pid for pid in pids if _described(pid) and not _is_in_a_job(pid)]
    if strays:
        time.sleep(_EXIT_SECONDS)
    return list(filter(None, map(_described, strays)))
