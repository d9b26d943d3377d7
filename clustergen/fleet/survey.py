"""What the probe brought back from each host, as typed values."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding
from clustergen.fleet.remote import Connection, Progress, Reply, ask
from clustergen.host.probes import inspection
from clustergen.host.probes.inspection import Report
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.wire import Call, call

_MARGIN_SECONDS = 20  # for SSH, Python and the probe's other questions


class Questions(NamedTuple):
    timeout: float
    slurm_user: str = "slurm"
    controllers: Collection[str] = ()
    peers: Sequence[str] = ()  # names that every host must resolve
    expected: Mapping[str, NodeSpec] = {}  # of the compute nodes
    reservations: bool = False


class EarlierAnswers(NamedTuple):
    """What an earlier round of this command has learned, so that no host is asked for it again."""

    probes: Mapping[str, Reply[Report]] = {}
    silent: Sequence[Finding] = ()  # each cost a timeout already

    def outcomes(self) -> dict[str, Reply[Report] | Finding]:
        return {**{finding.nodes[0]: finding for finding in self.silent}, **self.probes}


def requests_for(hosts: Iterable[str], asked: Questions) -> dict[str, Call[Report]]:
    return {
        host: call(
            inspection.probe,
            asked.timeout,
            asked.expected.get(host),
            asked.slurm_user,
            asked.peers,
            is_controller=host in asked.controllers,
            with_reservations=asked.reservations,
        )
        for host in hosts
    }


def _unused_gateways(replies: Mapping[str, Reply[Report]]) -> Iterator[Finding]:
    for host, reply in replies.items():
        if reply.gateway_problem:
            message = f"asked directly, because its gateway failed: {reply.gateway_problem}"
            yield found("gateway-failed", message)._replace(nodes=(host,))


def survey(
    connection: Connection,
    hosts: Collection[str],
    asked: Questions,
    progress: Progress | None,
    earlier: EarlierAnswers = EarlierAnswers(),  # noqa: B008
) -> tuple[dict[str, Report], list[Finding]]:
    """The reports, and a finding for each host that gave none."""
    known = earlier.outcomes()
    requests = requests_for((host for host in hosts if host not in known), asked)
    known |= ask(connection, requests, asked.timeout + _MARGIN_SECONDS, progress)
    replies = {host: it for host in hosts if isinstance(it := known[host], Reply)}
    silent = [it for host in hosts if isinstance(it := known[host], Finding)]
    reports = {
        host: report._replace(clock=report.clock - received)
        for host, (report, received, _) in replies.items()
    }
    return reports, [*silent, *_unused_gateways(replies)]
