"""Nodes, jobs and reservations, as slurmctld reports them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class NodeView(NamedTuple):
    state: str  # such as IDLE+DRAIN
    reason: str
    cpus: int
    memory: int
    gres: str
    weight: int | None = None
    features: str | None = None  # those that are available, separated by commas
    cpus_for_jobs: int | None = None  # without those that are kept for the system
    drained_tres: str = ""  # from 26.11, what is drained on a node that is DEGRADED

    @property
    def flags(self) -> set[str]:
        return set(self.state.replace("*", "+NOT_RESPONDING").split("+"))

    @property
    def is_out(self) -> bool:
        return bool(self.flags & {"DRAIN", "DOWN", "FAIL"})


class Job(NamedTuple):
    id: str  # for the pending tasks of an array, such as 7_[1-9:2]
    user: str
    state: str
    partitions: Sequence[str]
    nodes: str  # hostlists: where it runs, and where it asked to
    required: str
    resources: str  # what it asked for and was given, in Slurm's words
    number: str = ""  # the id by which the nodes know it, which for an array's task is its own
    priority: int = 1  # 0 if it is held, whoever held it and whatever reason it shows
    ends: str = ""  # at its time limit, by the controller's clock; empty if it has none
    reservation: str = ""
    account: str = ""
    qos: str = ""
    time_limit: str = ""  # in Slurm's format
    features: str = ""  # its --constraint
    licenses: str = ""

    @property
    def is_pending(self) -> bool:
        return self.state == "PENDING"

    @property
    def outlook(self) -> str:
        if self.is_pending:
            return "pending" if self.priority else "held"
        return f"ends by {self.ends}" if self.ends else "no time limit"


class Reservation(NamedTuple):
    name: str
    nodes: str = ""
    partition: str = ""
    accounts: Sequence[str] = ()
    licenses: Sequence[str] = ()
    flags: Sequence[str] = ()
    users: Sequence[str] = ()
    start: str = ""  # in the controller's time
    end: str = ""
