"""What the probe brought back from each host, as typed values."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, Json
from clustergen.fleet.remote import Connection, Progress, Reply, ask
from clustergen.host.spec.finding_codes import found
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


class Heard(NamedTuple):
    """What an earlier round of this command has learned, so that no host is asked for it again."""

    probes: Mapping[str, Reply] = {}
    silent: Sequence[Finding] = ()  # each cost a timeout already

    def outcomes(self) -> dict[str, Reply | Finding]:
        return {**{finding.nodes[0]: finding for finding in self.silent}, **self.probes}


def probes_in(outcomes: Mapping[str, Reply | Finding]) -> dict[str, Reply]:
    """From the replies to another command that took the probe's request along."""
    replies = ((host, one) for host, one in outcomes.items() if isinstance(one, Reply))
    return {h: one._replace(data=one.data["probe"]) for h, one in replies if one.data.get("probe")}


def requests_for(hosts: Iterable[str], asked: Questions) -> dict[str, Json]:
    specs: dict[NodeSpec | None, Json] = {
        one: one.to_json() for one in set(asked.expected.values())
    }
    return {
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


def _unused_gateways(replies: Mapping[str, Reply]) -> Iterator[Finding]:
    for host, reply in replies.items():
        if reply.gateway_problem:
            message = f"asked directly, because its gateway failed: {reply.gateway_problem}"
            yield found("gateway-failed", message)._replace(nodes=(host,))


def survey(
    connection: Connection,
    hosts: Collection[str],
    asked: Questions,
    progress: Progress | None,
    heard: Heard = Heard(),  # noqa: B008
) -> tuple[dict[str, Report], list[Finding]]:
    """The reports, and a finding for each host that gave none."""
    known = heard.outcomes()
    requests = requests_for((host for host in hosts if host not in known), asked)
    known |= ask(connection, "probe", requests, asked.timeout + _MARGIN_SECONDS, progress)
    replies = {host: it for host in hosts if isinstance(it := known[host], Reply)}
    silent = [it for host in hosts if isinstance(it := known[host], Finding)]
    reports = {host: Report.of(reply) for host, reply in replies.items()}
    return reports, [*silent, *_unused_gateways(replies)]
