"""What goes into one run and what comes out. Times are the controller's local time, read as UTC."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Json


class Job(NamedTuple):
    id: str
    user: str
    account: str
    partition: str
    qos: str
    submitted: int
    started: int  # in reality
    length: int  # seconds
    limit: int  # minutes; 0 for the partition's own
    nodes: int
    cpus: int  # this and the memory are 0 where the record does not say
    memory: int  # MiB, of all its nodes
    gres: Mapping[str, int]  # such as gpu:a100, of all its nodes
    licenses: str = ""
    features: str = ""

    @property
    def gpus(self) -> int:
        return sum(n for name, n in self.gres.items() if name.partition(":")[0] == "gpu")


class Request(NamedTuple):
    files: Mapping[str, str]  # Slurm's
    associations: Json | None
    groups: Mapping[str, Sequence[str]]  # the members of each Unix group
    down: Sequence[str]  # nodes
    usage: Sequence[tuple[str, str, float]]  # a user, an account, and the decayed use at the start
    spent: Mapping[str, Mapping[str, float]]  # the GPU-hours before the start, by account and day
    requeued: Sequence[Sequence[str]]  # each partition and QOS whose preempted jobs are requeued
    jobs: Sequence[Job]  # in the order in which they are submitted
    start: int  # the jobs that were submitted before this are running then
    end: int  # after this, the run goes on only while jobs wait
    last_moment: int
    step: int  # seconds
    defers: bool  # Slurm does not schedule at once when a job ends
    gpus: int | None  # of the cluster; None if a job can start by preempting another
    phase: int = 135  # seconds by which Slurm's cycles, such as backfill's, are ahead of the start


class Fate(NamedTuple):
    """What became of one job."""

    submitted: int  # on the run's steps
    ran: Sequence[Sequence[int]] = ()  # from when to when; several times if it was preempted
    refusal: str = ""
    reason: str = ""  # for which it was still waiting when the run ended
    is_preempted: bool = False


class Outcome(NamedTuple):
    fates: Sequence[Fate]
    ended: int
    budgets_ran_out: Mapping[str, str]  # by account, the first day on which a job waited for one
