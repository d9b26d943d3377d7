"""Names each of Slurm's ports that one host cannot reach on another, before either is changed."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, error, warning
from clustergen.fleet.remote import Connection, answers_in, ask, failures_in
from clustergen.host.probes import connections
from clustergen.host.spec.observed import Observation
from clustergen.host.wire import call
from clustergen.model.cluster import reachable_names
from clustergen.model.lowering import ports
from clustergen.model.lowering.ports import SLURMCTLD, SLURMD, SLURMDBD, SRUN
from clustergen.planning.plan import Plan
from clustergen.rendering.desired import Desired
from clustergen.services import firewall
from clustergen.steps import Action

_ANY_PORT = 60_001  # stands for those that srun takes without SrunPortRange
_SECONDS = 120


class Way(NamedTuple):
    source: str
    target: str
    service: str
    port: int
    is_vital: bool = True  # without the others, batch jobs still run


def ways(desired: Desired, changing: Collection[str]) -> list[Way]:
    """Those that start or end at these hosts. Between nodes, the next one stands for all."""
    groups, config = desired.groups, desired.site.config
    own = {
        n: spans[0][0] for n, spans in ports.ports_of(desired.site.cluster, config).items() if spans
    }
    controllers, nodes = groups["slurm_controllers"], groups["slurm_compute"]
    submitting, found = groups["slurm_login"] or controllers[:1], list[Way]()
    for host in groups["slurm_managed"]:
        found += (Way(host, other, SLURMCTLD, own[SLURMCTLD]) for other in controllers)
        for server in groups["slurm_database"]:
            found.append(Way(host, server, SLURMDBD, own[SLURMDBD], host in controllers))
    for node, before in zip(nodes, [*nodes[-1:], *nodes[:-1]], strict=True):
        port = ports.slurmd_port(config, node)
        found += (Way(host, node, SLURMD, port) for host in controllers)
        found += (Way(h, node, SLURMD, port, False) for h in (*groups["slurm_login"], before))
        found += (
            Way(node, h, SRUN, own.get(SRUN, _ANY_PORT), False) for h in (*submitting, before)
        )
    distinct = {way[:3]: way for way in reversed(found) if way.source != way.target}
    return [way for way in distinct.values() if way.source in changing or way.target in changing]


def _changing(plan: Plan, seen: Observation) -> set[str]:
    """The hosts that are new, and all if a port is."""
    if any(step.moves_a_port for step in plan.steps):
        return set(seen.hosts)
    new = ("slurm_base", SLURMD, SLURMCTLD, SLURMDBD)
    return {host for role in new for host in plan.hosts(role, [Action.INSTALL])}


def _findings(blocked: dict[Way, str], has_range: bool) -> Iterator[Finding]:
    """Sources that miss the same targets share a finding."""
    missed: dict[tuple[str, str, int, bool, str], list[str]] = {}
    for way, cause in blocked.items():
        key = (way.source, way.service, way.port, way.is_vital, cause)
        missed.setdefault(key, []).append(way.target)
    for (source, service, port, is_vital, cause), targets in missed.items():
        where = hostlist.fold(sorted(targets, key=hostlist.natural))
        message = f"it cannot reach {service}'s port {port} on {where}: {cause}"
        opened = "its ports" if service == SRUN else "that port"
        first = "set SrunPortRange and " if service == SRUN and not has_range else ""
        fix = f"{first}open {opened} between the cluster's hosts; with firewalld, set `firewall`"
        yield (error if is_vital else warning)("port-blocked", message, fix, nodes=[source])


def blocked_ports(desired: Desired, plan: Plan, seen: Observation) -> list[Finding]:
    """With `firewall`, this very `apply` opens them."""
    cluster, by_source = desired.site.cluster, dict[str, list[Way]]()
    changing = () if cluster.firewall.is_on else _changing(plan, seen)
    for way in ways(desired, changing) if changing else ():
        source, target = seen.hosts.get(way.source), seen.hosts.get(way.target)
        if (
            source
            and source.clock is not None
            and target
            and firewall.SERVICE.name not in target.receipts
        ):
            by_source.setdefault(way.source, []).append(way)
    if not by_source:
        return []
    names = reachable_names(cluster)
    requests = {
        host: call(connections.obstacles, [(names[way.target], way.port) for way in own])
        for host, own in by_source.items()
    }
    outcomes = ask(Connection.to(cluster), requests, _SECONDS)
    blocked = {
        way: cause
        for host, causes in answers_in(outcomes).items()
        for way, cause in zip(by_source[host], causes, strict=True)
        if cause
    }
    return [
        *_findings(blocked, "SrunPortRange" in desired.site.config.settings),
        *failures_in(outcomes),
    ]
