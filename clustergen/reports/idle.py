"""The running jobs whose GPUs sit idle, for `status`."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.fleet.remote import Connection, answers_in, ask
from clustergen.host.agents import sampler
from clustergen.host.spec.slurm_state import Job
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.rendering.roles.table import host_groups
from clustergen.services import gpu_sampler


class IdleJob(NamedTuple):
    job: str
    user: str
    nodes: str
    gpus: int
    idle_gpus: int
    idle_seconds: int  # of the GPU that has been idle the shortest


def idle_among(
    jobs: Sequence[Job], seconds: Mapping[str, Sequence[float]], idle_after: int
) -> list[IdleJob]:
    """`seconds` has those of each idle GPU, by job. The job that wastes the most comes first."""
    found = []
    for job in jobs:
        if idle := [one for one in seconds.get(job.number, ()) if one >= idle_after]:
            held = re.search(r"gres/gpu=(\d+)", job.resources)
            gpus = max(int(held[1]) if held else 0, len(idle))
            found.append(IdleJob(job.id, job.user, job.nodes, gpus, len(idle), int(min(idle))))
    return sorted(found, key=lambda one: -one.idle_gpus * one.idle_seconds)


def idle_jobs(site: Site, jobs: Sequence[Job], hosts: Collection[str]) -> list[IdleJob]:
    """Of `hosts`, those with a job and a sampler are asked. What none tells of is not idle."""
    busy = {node for job in jobs for node in hostlist.expand(job.nodes)}
    asked = busy.intersection(hosts, host_groups(site)[gpu_sampler.SERVICE.group])
    requests = dict.fromkeys(asked, call(sampler.running_jobs))
    seconds: dict[str, list[float]] = {}
    for _, tallies in answers_in(ask(Connection.to(site.cluster), requests, 15)).values():
        for job, (_, idle) in tallies.items():
            seconds.setdefault(job, []).extend(idle)
    return idle_among(jobs, seconds, int(site.cluster.monitoring.idle_after))
