"""Asks the controller for its records, and the samplers for the jobs that still run."""

import itertools
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from clustergen.findings import Finding, Refused, fold_nodes, warning
from clustergen.fleet.remote import Connection, answers_in, ask, session
from clustergen.host.agents import sampler
from clustergen.host.slurm.job_records import Batch, Record, stream
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.rendering.roles.table import host_groups
from clustergen.reports.jobs import Jobs
from clustergen.reports.usage import Running, jobs_of
from clustergen.services import gpu_sampler


class Share(NamedTuple):
    """Both are fractions of what the account and its siblings have together."""

    account: str
    depth: int
    share: float | None
    usage: float | None


class Usage(NamedTuple):
    cluster: str
    start: float
    end: float
    jobs: Jobs
    shares: list[Share]
    findings: list[Finding]


def _running(site: Site, connection: Connection) -> tuple[dict[str, Running], list[Finding]]:
    running: dict[str, Running] = {}
    findings = []
    hosts = host_groups(site)[gpu_sampler.SERVICE.group]
    answers = answers_in(ask(connection, dict.fromkeys(hosts, call(sampler.running_jobs)), 30))
    for host in hosts:
        is_sampling, jobs = answers.get(host, (False, {}))
        if not is_sampling:
            message = "no sampler answers, so the use of its running jobs is unknown"
            fix = "see `journalctl -u clustergen-sampler` there"
            findings.append(warning("not-sampled", message, fix, nodes=[host]))
        for job, (summary, idle) in jobs.items():
            if job in running:
                summary, idle = running[job].summary.plus(summary), [*running[job].idle, *idle]
            running[job] = Running(summary, idle)
    if not site.cluster.monitoring.sampler:
        message = "no sampler runs, so only what was allocated is known"
        findings.append(warning("not-sampled", message, "set monitoring.sampler, and apply"))
    return running, fold_nodes(findings)


def _share(account: str, *fractions: str) -> Share:
    depth = len(account) - len(account.lstrip()) - 1
    share, usage = (float(text) if text[:1].isdigit() else None for text in fractions)
    return Share(account.strip(), depth, share, usage)


def collect(site: Site, seconds: int) -> Usage:
    cluster, connection = site.cluster, Connection.to(site.cluster)
    if not site.config.has_database:
        message = "without accounting, Slurm keeps no record of jobs"
        fix = "remove `accounting: false`, and apply"
        raise Refused.of("needs-accounting", message, fix, cluster.place("accounting"))
    (running, findings), primary = _running(site, connection), cluster.controllers.names[0]
    with (
        tempfile.TemporaryFile() as complaints,
        session(connection, primary, call(stream, seconds), complaints) as (_, batches),
    ):
        last = next(batches, Batch(0))

        def records() -> Iterator[Record]:
            nonlocal last
            for last in itertools.chain([last], batches):  # noqa: B020
                yield from last.jobs

        found = jobs_of(records(), site.config, (last.now - seconds, last.now), running)
        jobs = Jobs(found, int(cluster.monitoring.idle_after))
        if last.shares is None:
            complaints.seek(0)
            cause = " ".join(complaints.read().decode(errors="replace").split())[-300:]
            message = f"the controller's records did not arrive whole: {cause}"
            fix = "check the SSH connection to the controller, and run the command again"
            raise Refused.of("host-unreachable", message, fix, nodes=[primary])
    shares = [_share(*row) for row in last.shares if row[0] != "root"]
    return Usage(cluster.name, last.now - seconds, last.now, jobs, shares, findings)
