"""What the probe brought back from each host, as typed values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, Json
from clustergen.fleet.remote import Connection, Progress, Reply, ask
from clustergen.host.spec.hardware_facts import HardwareFacts
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.slurm_state import NodeView
from clustergen.host.system.membership import Membership

_MARGIN_SECONDS = 20  # for SSH, Python and the probe's other questions


class Report(NamedTuple):
    seen: HardwareFacts
    membership: Membership
    clock: float  # seconds ahead of this machine
    views: Mapping[str, NodeView] | None = None  # a controller's, if it answers
    settings: Mapping[str, str] | None = None
    answering: Sequence[bool] = ()  # for each controller in turn, whether its slurmctld is up
    reservations: Sequence[str] | None = None  # their names, if it was asked
    local_time: str = ""

    @classmethod
    def of(cls, reply: Reply) -> "Report":
        data, views = reply.data, reply.data.get("nodes")
        return cls(
            HardwareFacts.from_json(data["seen"]),
            Membership(**data["membership"]),
            data["time"] - reply.received,
            views and {name: NodeView(**view) for name, view in views.items()},
            data.get("settings"),
            data.get("answering", ()),
            data.get("reservations"),
            data.get("local_time", ""),
        )


class Questions(NamedTuple):
    timeout: float
    slurm_user: str = "slurm"
    controllers: Collection[str] = ()
    peers: Sequence[str] = ()  # names that every host must resolve
    expected: Mapping[str, NodeSpec] = {}  # of the compute nodes
    reservations: bool = False


def survey(
    connection: Connection, hosts: Iterable[str], asked: Questions, progress: Progress | None
) -> tuple[dict[str, Report], list[Finding]]:
    """The reports, and a finding for each host that gave none."""
    specs: dict[NodeSpec | None, Json] = {
        one: one.to_json() for one in set(asked.expected.values())
    }
    requests = {
        host: {
            "timeout": asked.timeout,
            "expected": specs.get(asked.expected.get(host)),
            "slurm_user": asked.slurm_user,
            "peers": list(asked.peers),
            "controller": host in asked.controllers,
            "with_reservations": asked.reservations,
        }
        for host in hosts
    }
    outcomes = ask(connection, "probe", requests, asked.timeout + _MARGIN_SECONDS, progress)
    reports = {host: Report.of(it) for host, it in outcomes.items() if isinstance(it, Reply)}
    return reports, [it for it in outcomes.values() if isinstance(it, Finding)]
