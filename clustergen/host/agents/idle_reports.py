"""The sampler's thread that tells slurmctld for how long each job's GPUs here have been idle."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from clustergen.host.core.programs import run
from clustergen.host.spec import idleness


def _report(job: str, rank: int, seconds: int | None) -> bool:
    """Nodes can overwrite each other's report. That only delays a warning until the next round."""
    layout = "JobID:|,JobArrayID:|,admin_comment:|"
    rows = run("squeue", "--all", "-h", "-j", job, "-O", layout, timeout=20)
    # For an array's own id, squeue lists every task, and scontrol would change them all.
    own = (line[:-1].split("|", 2) for line in rows.out.splitlines() if line.startswith(f"{job}|"))
    if not (row := next(own, None)):
        return rows.ok
    before = row[2].replace("(null)", "")
    comment = idleness.comment_with(before, rank, seconds)
    change = ("scontrol", "update", f"jobid={row[1]}", f"admincomment={comment}")
    return comment == before or run(*change, timeout=20).ok


def report_for_ever(
    idle_seconds: Callable[[], Mapping[tuple[str, int], float]], warn_after: int
) -> None:
    """`idle_seconds` answers for each job on this node, by its id and this node's rank."""
    reported: set[tuple[str, int]] = set()
    pause = idleness.pause_for(warn_after)
    while True:
        time.sleep(pause)
        idle = idle_seconds()
        reported.intersection_update(idle)
        for key, seconds in idle.items():
            if seconds >= max(warn_after - 3 * pause, 1):
                reported.add(key)
                _report(*key, int(seconds))
            elif key in reported and _report(*key, None):
                reported.remove(key)
