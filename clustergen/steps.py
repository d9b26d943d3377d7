"""The words of a plan: what a role does on a host, and the steps that the admin reads."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from clustergen import hostlist


class Action(StrEnum):
    """What a role does on a host. The role may find that less is needed, and stops if more is."""

    WRITE = "write"  # files and absent packages; its daemon runs on
    RECONFIGURE = "reconfigure"  # the daemon reads the files again, and does not stop
    RESTART = "restart"
    RESTART_PAUSED = "restart-paused"  # slurmd restarts while no slurmctld runs
    STOP_AND_START = "stop-and-start"  # the daemon stops before the change, and starts after it
    INSTALL = "install"  # the role is new on the host
    UPGRADE = "upgrade"  # Slurm's packages are replaced
    REPLACE = "replace"  # the driver of a node in service is replaced, in the node's batch
    WITHDRAW = "withdraw"
    RETIRE = "retire"
    # A step is shown as write, reconfigure, restart or install, or as one of these three.
    DRAIN = "drain"
    REBOOT = "reboot"
    ACCOUNTS = "accounts"


class Loss(StrEnum):
    """What a step loses beside the jobs, users and reservations that it names. It needs consent."""

    ACCESS = "access"
    RECORDS = "records"
    OTHERS_CHANGE = "another admin's change"


class Work(NamedTuple):
    action: Action
    reasons: tuple[str, ...] = ()  # none, where another step of the plan says why


Due = dict[tuple[str, str], Work]  # by host and role


class Step(NamedTuple):
    text: str
    action: Action
    nodes: tuple[str, ...] = ()
    jobs: tuple[str, ...] = ()  # those that it would kill
    users: tuple[str, ...] = ()  # those who would lose access
    reservations: tuple[str, ...] = ()  # those that Slurm would delete
    loses: Loss | None = None
    moves_a_port: bool = False  # so the hosts have to show that they can reach the new one


def closing(hosts: Sequence[str], text: str) -> Iterator[Step]:
    """The step that closes what has been open on these hosts, if there are any."""
    if hosts:
        yield Step(f"{hostlist.fold(hosts)}: {text}", Action.WRITE, tuple(hosts), loses=Loss.ACCESS)
