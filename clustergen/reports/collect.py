"""Asks the controller for its records, and the samplers for the jobs that still run."""

import json
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from clustergen.findings import Finding, Json, Refused, error, fold_nodes, warning
from clustergen.fleet.remote import Connection, Reply, ask, session
from clustergen.host.slurm.job_records import Record
from clustergen.host.spec.job_summary import summaries_in
from clustergen.model.loader import Site
from clustergen.rendering.roles.table import host_groups
from clustergen.reports.jobs import Jobs
from clustergen.reports.usage import Running, jobs_of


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
    requests: dict[str, Json] = {host: {} for host in host_groups(site)["slurm_sampled"]}
    for host, outcome in ask(connection, "sampled", requests, 30).items():
        if not isinstance(outcome, Reply) or not outcome.data["sampling"]:
            message = "no sampler answers, so the use of its running jobs is unknown"
            fix = "see `journalctl -u clustergen-sampler` there"
            findings.append(warning("not-sampled", message, fix, nodes=[host]))
        for job, part in outcome.data["jobs"].items() if isinstance(outcome, Reply) else ():
            (summary,) = summaries_in(part["summary"]).values()
            idle = part["idle"]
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
        raise Refused(
            error(
                "needs-accounting",
                message,
                "remove `accounting: false`, and apply",
                cluster.place("accounting"),
            )
        )
    (running, findings), primary = _running(site, connection), cluster.controllers.names[0]
    said: Json = {}
    with (
        tempfile.TemporaryFile() as complaints,
        session(connection, primary, "jobs", {"seconds": seconds}, complaints) as process,
    ):
        lines = iter(process.stdout or ())
        # A login script may print before it.
        said |= next((json.loads(x[x.index(b'{"') :]) for x in lines if b'{"' in x), {})

        def records() -> Iterator[Record]:
            for line in lines:
                if line.startswith(b'[["') and line.endswith(b"\n"):
                    yield from map(Record._make, json.loads(line))
                elif line.startswith(b'{"'):
                    said.update(json.loads(line))

        now = said.get("now", 0)
        found = jobs_of(records(), site.config, (now - seconds, now), running)
        jobs = Jobs(found, int(cluster.monitoring.idle_after))
        if "findings" in said:
            raise Refused(*map(Finding.from_json, said["findings"]))
        if "shares" not in said:
            complaints.seek(0)
            cause = " ".join(complaints.read().decode(errors="replace").split())[-300:]
            message = f"the controller's records did not arrive whole: {cause}"
            raise Refused(
                error(
                    "host-unreachable",
                    message,
                    "check the SSH connection to the controller, and run the command again",
                    nodes=[primary],
                )
            )
    shares = [_share(*row) for row in said["shares"] if row[0] != "root"]
    return Usage(cluster.name, now - seconds, now, jobs, shares, findings)
