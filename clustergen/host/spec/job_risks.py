"""Which jobs a change would end. Pure: the plan and the controller's last look share it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Word, first_few
from clustergen.host.spec.slurm_state import Job


class Relation(Word):
    RUNNING_ON = "running on"  # nodes
    HOLDING_GPUS_ON = "holding GPUs on"  # nodes
    ASKING_FOR_NODE = "asking for node"
    ASKING_FOR_GPU_TYPE = "asking for GPU type"
    IN_PARTITION = "in partition"
    IN_RESERVATION = "in reservation"
    OF_MEMBER = "of"  # a user in an account, as user@account
    STRANDED = "still pending as"  # job numbers; these jobs would never start


class Risk(NamedTuple):
    """The jobs that are `relation` one of `names`, such as those running on gpu01."""

    relation: Relation
    names: tuple[str, ...]


def _ends(risk: Risk) -> Callable[[Job], bool]:
    names = set(risk.names)

    def on(hosts: str) -> bool:
        return not names.isdisjoint(hostlist.expand(hosts))

    def asks_for_type(job: Job) -> bool:
        asked = re.findall(r"gpu:([^:=,]+)", job.resources.lower())
        return job.is_pending and not names.isdisjoint(asked)

    tests: dict[Relation, Callable[[Job], bool]] = {
        Relation.RUNNING_ON: lambda job: on(job.nodes),
        Relation.HOLDING_GPUS_ON: lambda job: "gres" in job.resources and on(job.nodes),
        Relation.ASKING_FOR_NODE: lambda job: on(job.required),
        Relation.ASKING_FOR_GPU_TYPE: asks_for_type,
        Relation.IN_PARTITION: lambda job: not names.isdisjoint(job.partitions),
        Relation.IN_RESERVATION: lambda job: not names.isdisjoint(job.reservation.split(",")),
        Relation.OF_MEMBER: lambda job: f"{job.user}@{job.account}" in names,
        Relation.STRANDED: lambda job: job.is_pending and job.number in names,
    }
    return tests[risk.relation]


def at_risk(risks: Iterable[Risk], jobs: Sequence[Job]) -> list[Job]:
    tests = list(map(_ends, risks))
    return [job for job in jobs if any(ends(job) for ends in tests)]


def described(jobs: Sequence[Job], most: int = 10) -> str:
    """With the user and the end time of each, by which a deadline can be chosen."""
    return first_few((f"{job.id} ({job.user}, {job.outlook})" for job in jobs), most)
