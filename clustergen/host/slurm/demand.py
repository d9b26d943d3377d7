"""Reads past use and the waiting jobs, for the priorities in a plan."""

from __future__ import annotations

import time
from collections.abc import Iterator

from clustergen.host.core.programs import output
from clustergen.host.slurm import assoc_cache, scontrol
from clustergen.host.spec.associations import tres_values
from clustergen.host.spec.priorities import Demand, Use, WaitingJob
from clustergen.host.spec.times import seconds_in

_FIELDS = (
    *("JobID", "JobArrayID", "UserName", "Account", "Reservation", "SubmitTime", "AccrueTime"),
    *("TimeLimit", "NumCPUs", "NumNodes", "tres-alloc"),
)
# The id, partition, QOS, priority, site's factor and nice, and then the weighted factors.
_OF_SPRIO = "%i|%r|%n|%Y|%S|%N|%A|%B|%F|%J|%P|%Q|%T"


def _jobs() -> Iterator[WaitingJob]:
    """sprio leaves out the jobs that are held, or may not begin yet."""
    queue = {row[0]: row[1:] for row in scontrol.queue(_FIELDS, "--all", "--states=pending")}
    for line in output("sprio", "--noheader", f"--format={_OF_SPRIO}", timeout=120).splitlines():
        number, partition, qos, *figures = (cell.strip() for cell in line.split("|"))
        if number not in queue:  # it has started meanwhile
            continue
        label, user, account, reservation, submitted, since, limit, cpus, nodes, tres = queue[
            number
        ]
        priority, site, nice = map(int, figures[:3])
        has_no_factor = not any(figure.strip("0") for figure in figures[3:])
        seconds = seconds_in(limit)
        yield WaitingJob(
            *(label, int(number), user, account, qos, partition, bool(reservation), int(submitted)),
            accrues_since=int(since) if since.isdigit() else None,
            minutes=seconds and seconds // 60,
            cpus=int(cpus),
            nodes=int(nodes.partition("-")[0]),
            resources={name.strip(): n for name, n in tres_values("", tres).items()},
            offset=site - nice,
            fixed_priority=priority if has_no_factor and priority > max(site - nice, 1) else None,
        )


def read() -> Demand:
    cache = assoc_cache.Cache(output(*assoc_cache.COMMAND, timeout=120))
    keys = ("SharesRaw/Norm/Level/Factor", "UsageRaw/Norm/Efctv")
    use = [
        Use._make((*one, *(cache.value(one, key).partition("/")[0] for key in keys)))
        for one in cache.lines
    ]
    return Demand(int(time.time()), use, list(_jobs()))
