"""`validate`: over SSH, on this machine, or on saved captures."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import BadUsage, Finding, Severity, did_you_mean, warning
from clustergen.fleet.remote import Connection, Progress, Reply, ask
from clustergen.fleet.survey import EarlierAnswers, Questions, survey
from clustergen.host.hardware.checks.compare import for_node
from clustergen.host.hardware.probe import probe
from clustergen.host.probes.inspection import Report
from clustergen.host.slurm import holders, munge
from clustergen.host.spec.finding_codes import found
from clustergen.host.wire import call
from clustergen.model.cluster import paired
from clustergen.model.loader import Site
from clustergen.model.lowering.reservations import reservations_of
from clustergen.rendering.roles.table import host_groups
from clustergen.slurm.config import controller_addresses
from clustergen.slurm.expectations import expectations
from clustergen.validation import (
    cabling,
    faulty_nodes,
    hardware,
    membership_checks,
    saved_files,
    site_services,
    trials,
    upkeep,
)

NVML_SECONDS = 20


class Verdict(NamedTuple):
    findings: list[Finding]
    nodes: list[str]  # those whose hardware was compared
    hardware: Sequence[Finding] = ()  # what that comparison found, node by node


def _require_known(names: Collection[str], known: Collection[str], what: str) -> None:
    if unknown := [name for name in names if name not in known]:
        fix = did_you_mean(unknown[0], list(known)[:2000], f"name one of {hostlist.fold(known)}")
        raise BadUsage.of("unknown-node", f"{hostlist.fold(unknown)} is not {what}", fix)


def chosen_hosts(site: Site, nodes: str | None) -> list[str]:
    """Those of a hostlist, in which a node group's name may stand; all, without one."""
    cluster = site.cluster
    known = dict.fromkeys([*cluster.service_hosts, *site.config.line_of])
    if nodes is None:
        return list(known)
    try:
        entries = hostlist.expand(nodes) or [nodes]
    except hostlist.HostlistError as problem:
        raise BadUsage.of("bad-hostlist", str(problem), "write it like gpu[01-04]") from None
    hosts = cluster.hosts_among(entries)
    _require_known(hosts, known, "a host of the cluster")
    return hosts


def validate_captures(site: Site, files: Mapping[str, Sequence[Path]]) -> Verdict:
    _require_known(files, site.config.line_of, "a compute node")
    findings = saved_files.findings_of(site, files)
    return Verdict(hardware.folded(findings), list(files))


def validate_fabric(site: Site, saved: Path, nodes: str | None) -> Verdict:
    chosen = [host for host in chosen_hosts(site, nodes) if host in site.config.line_of]
    return Verdict(hardware.folded(cabling.compare_saved(site, saved, set(chosen))), chosen)


def validate_local(site: Site, node: str | None, timeout: float) -> Verdict:
    node_sets, own = list(expectations(site.config)), os.uname().nodename
    by_hostname = {h: n for a in node_sets for n, h in zip(a.nodes, a.hostnames, strict=True)}
    node = node or by_hostname.get(own) or by_hostname.get(own.partition(".")[0])
    if node is None:
        message = f"this machine, {own}, is no compute node of the cluster"
        raise BadUsage.of(
            "unknown-node", message, "name the node to compare it with, using --as NODE"
        )
    _require_known([node], site.config.line_of, "a compute node")
    expected = next(identical.expected for identical in node_sets if node in identical.nodes)
    findings = list(hardware.compare_nodes(node_sets, {node: probe(timeout, expected)}))
    jobs = holders.of_node(node, expected) if any(map(holders.bears_on_jobs, findings)) else []
    return Verdict(hardware.folded(holders.named_in(f, jobs) for f in findings), [node])


class Extras(NamedTuple):
    """What only the command does, and `apply` does not."""

    cabling: bool = False  # sweep the InfiniBand fabric
    drain: bool = False


def questions(site: Site, timeout: float = NVML_SECONDS) -> Questions:
    cluster, config = site.cluster, site.config
    return Questions(
        timeout,
        config.settings.text("SlurmUser", "root"),
        cluster.controllers.names,
        [address for _, address in controller_addresses(config.settings)],
        {node: same.expected for same in expectations(config) for node in same.nodes},
        bool(cluster.reservations),
    )


def validate(
    site: Site,
    nodes: str | None = None,
    timeout: float = NVML_SECONDS,
    jobs: bool = False,
    progress: Progress | None = None,
    extras: Extras = Extras(),  # noqa: B008
    earlier: EarlierAnswers = EarlierAnswers(),  # noqa: B008
) -> Verdict:
    """The controllers are always asked: the other hosts are compared with them."""
    cluster, config, connection = site.cluster, site.config, Connection.to(site.cluster)
    node_sets, asked = list(expectations(config)), questions(site, timeout)
    expected, addresses = asked.expected, list(asked.peers)
    chosen, controllers = chosen_hosts(site, nodes), cluster.controllers.names
    down = {host for host in chosen if host in expected and expected[host].down}
    hosts = dict.fromkeys(host for host in (*controllers, *chosen) if host not in down)
    reports, findings = survey(connection, hosts, asked, progress, earlier)
    findings += _unread(site)
    compared = [host for host in chosen if host in reports and host in expected]
    seen = {node: reports[node].seen for node in compared}
    faults = list(hardware.compare_nodes(node_sets, seen))
    findings += faulty_nodes.drain(connection, faults, expected) if extras.drain else ()
    findings += faulty_nodes.with_jobs(connection, faults, expected)
    for finding in cabling.compare_live(site, connection, seen) if extras.cabling else ():
        findings += (
            [finding]
            if not finding.nodes
            else for_node(finding.nodes[0], expected[finding.nodes[0]], [finding])
        )
    head = _head(reports, controllers)
    findings = _of_the_controllers(findings, reports, controllers)
    for host, finding in _membership(site, reports, head, addresses):
        if host not in expected or finding.code not in expected[host].waive:
            findings.append(finding._replace(nodes=(host,)))
    for host in compared:
        if expected[host].autodetect and reports[host].membership.nvml_plugin is False:
            message = "AutoDetect=nvml is set, and Slurm has no gpu_nvml.so"
            findings.append(found("nvml-plugin-missing", message)._replace(nodes=(host,)))
    for host in sorted(down):
        message = f"marked down ({expected[host].reason}), and not contacted"
        findings.append(found("host-skipped", message)._replace(nodes=(host,)))
    unmounted = {fault.nodes for fault in faults if fault.code == "mount-missing"}
    findings += (
        finding
        for finding in site_services.health(site, host_groups(site), set(chosen) & set(reports))
        if finding.code != "mount-missing" or finding.nodes not in unmounted
    )
    if nodes is None:
        findings += upkeep.examine(site, reports).findings
    if head and not config.uses_slurm_key:
        findings += _munge_keys(connection, reports, head, timeout)
    if jobs:
        findings += trials.run_trials(site, head, compared, (head and reports[head].views) or {})
    return Verdict(hardware.folded(findings), compared, faults)


def _unread(site: Site) -> list[Finding]:
    """The nodes of a hand-written line whose names are mistyped would be skipped in silence."""
    places = {line.head.place for line in site.config.nodes if not line.hosts}
    return [f for f in site.findings if f.severity == Severity.ERROR and f.place in places]


def _head(reports: Mapping[str, Report], controllers: list[str]) -> str | None:
    """The first controller that has Slurm's view, or else the first that answered at all."""
    answered = [host for host in controllers if host in reports]
    return next((host for host in answered if reports[host].views), next(iter(answered), None))


def _of_the_controllers(
    findings: list[Finding], reports: Mapping[str, Report], controllers: list[str]
) -> list[Finding]:
    """A controller cannot be marked down, and the admin has to know which one is in charge."""
    fix = "check the host and the ssh settings; `apply` needs the primary controller"
    findings = [
        f._replace(fix=fix)
        if f.code == "host-unreachable" and not f.cause and set(f.nodes) <= set(controllers)
        else f
        for f in findings
    ]
    primary, answers = controllers[0], [r.answering for r in reports.values() if r.answering]
    serving = [h for h, up in zip(controllers, answers[0], strict=False) if up] if answers else []
    if serving and serving[0] != primary:
        message = (
            f"slurmctld on {primary} does not answer, and this backup controller has taken over"
        )
        fix = f"start slurmctld on {primary}, which then takes control back; no job is lost"
        findings.append(warning("backup-in-control", message, fix, nodes=serving[:1]))
    return findings


def _membership(
    site: Site, reports: Mapping[str, Report], head: str | None, peers: list[str]
) -> Iterator[tuple[str, Finding]]:
    config, controller = site.config, reports[head] if head else None
    hostnames = paired(site.cluster.hostnames)
    alone = len({*config.line_of, *site.cluster.service_hosts}) == 1
    for host, report in reports.items():
        findings = [
            *membership_checks.names(report, hostnames.get(host, host), peers, alone),
            *membership_checks.against_controller(report, controller),
        ]
        findings = [f for f in findings if f.code != "munge-down" or not config.uses_slurm_key]
        if controller and controller.views and host in config.line_of:
            findings += membership_checks.view_of_node(
                config.line_of[host], controller.views.get(host)
            )
        yield from ((host, finding) for finding in findings)
    if head and controller and controller.membership.has_slurm:
        if controller.reservations is not None:
            yield from ((head, f) for f in _missing_reservations(site, controller))
        if not controller.views:
            yield head, found("controller-down", "slurmctld does not answer; its view is unknown")
        yield from (
            (head, f) for f in membership_checks.running_settings(config, controller.settings or {})
        )


def _missing_reservations(site: Site, controller: Report) -> Iterator[Finding]:
    now = controller.local_time
    for name, wanted in reservations_of(site.cluster).items():
        if name not in (controller.reservations or ()) and wanted.next_at(now).end > now:
            place = site.cluster.place("reservations", name)
            yield warning(
                "not-applied", f"Slurm has no reservation {name}", "run `clustergen apply`", place
            )


def _munge_keys(
    connection: Connection, reports: Mapping[str, Report], head: str, timeout: float
) -> Iterator[Finding]:
    made = {host: report.membership.credential for host, report in reports.items()}
    credentials = {host: text for host, text in made.items() if text and host != head}
    if not credentials or not made[head]:
        return
    request = call(munge.rejected, credentials)
    outcome = ask(connection, {head: request}, timeout + len(made) / 50 + 10)[head]
    if not isinstance(outcome, Reply):
        yield outcome
        return
    for host in outcome.answer:
        message = f"{head} cannot decode a credential from this host's munged"
        yield found("munge-key", message)._replace(nodes=(host,))
