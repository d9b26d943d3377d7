"""Asks the controller for its records, and the samplers for the jobs that still run."""

import functools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import BadUsage, Finding, Refused, did_you_mean, fold_nodes, warning
from clustergen.fleet.remote import Connection, answers_in, ask, ask_primary, session
from clustergen.host.agents import sampler
from clustergen.host.slurm import budgets
from clustergen.host.slurm.job_records import Opening, Period, Record, stream
from clustergen.host.spec.budgets import Standing
from clustergen.host.spec.terms import budgets_of
from clustergen.host.wire import call
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site
from clustergen.model.lowering.associations import associations_of
from clustergen.rendering.roles.table import host_groups
from clustergen.reports.charges import Charge, charges_of, unpriced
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
    parents: Mapping[str, str] = {}  # of the accounts that are not at the top
    charges: Sequence[Charge] = ()
    account: str | None = None  # the one that was asked for
    budgets: Sequence[Standing] = ()

    def has(self, account: str) -> bool:
        return _is_within(account, self.account, self.parents)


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


def parents_in(shares: Sequence[Share]) -> dict[str, str]:
    above, parents = list[str](), {}
    for share in shares:
        above[share.depth :] = [share.account]
        if share.depth:
            parents[share.account] = above[-2]
    return parents


def lineage(account: str, parents: Mapping[str, str]) -> list[str]:
    """The account, and those above it."""
    names = [account]
    while names[-1] in parents and parents[names[-1]] not in names:
        names.append(parents[names[-1]])
    return names


def _is_within(account: str, top: str | None, parents: Mapping[str, str]) -> bool:
    return not top or top in lineage(account, parents)


def _budgets(cluster: Cluster, period: Period, usage: Usage) -> list[Standing]:
    """With those of the accounts above the chosen one, which hold for it too."""
    if not cluster.has_budgets:
        return []
    above = lineage(usage.account or "", usage.parents)
    declared = budgets_of(associations_of(cluster))
    chosen = {name: one for name, one in declared.items() if usage.has(name) or name in above}
    return ask_primary(cluster, call(budgets.at_the_end_of, period, chosen, usage.parents))


def collect(site: Site, period: Period, account: str | None = None) -> Usage:
    """With `account`, only of that one and those below it."""
    cluster, connection = site.cluster, Connection.to(site.cluster)
    if not site.config.has_database:
        message = "without accounting, Slurm keeps no record of jobs"
        fix = "remove `accounting: false`, and apply"
        raise Refused.of("needs-accounting", message, fix, cluster.place("accounting"))
    (running, findings), primary = _running(site, connection), cluster.controllers.names[0]
    with (
        tempfile.TemporaryFile() as complaints,
        session(connection, primary, call(stream, period), complaints) as (_, items),
    ):

        def cut_short() -> Refused:
            complaints.seek(0)
            cause = " ".join(complaints.read().decode(errors="replace").split())[-300:]
            message = f"the controller's records did not arrive whole: {cause}"
            fix = "check the SSH connection to the controller, and run the command again"
            return Refused.of("host-unreachable", message, fix, nodes=[primary])

        if not isinstance(opening := next(items, None), Opening):
            raise cut_short()
        shares = [_share(*row) for row in opening.shares if row[0] != "root"]
        parents = parents_in(shares)
        is_chosen = functools.cache(lambda name: _is_within(name, account, parents))

        def records() -> Iterator[Record]:
            for batch in (item for item in items if isinstance(item, list)):
                if not batch:
                    return
                yield from (one for one in batch if is_chosen(one.account)) if account else batch
            raise cut_short()

        found = jobs_of(records(), site.config, (opening.start, opening.end), running)
        jobs = Jobs(found, int(cluster.monitoring.idle_after))
    known = [share.account for share in shares]
    if account and account not in known and not len(jobs):  # a former account may still have jobs
        fix = did_you_mean(account, known, "see `sshare` for the names")
        raise BadUsage.of("unknown-account", f"there is no account {account!r}", fix)
    charges = charges_of(site, jobs.totals)
    findings += unpriced(site, charges)
    usage = Usage(
        cluster.name, opening.start, opening.end, jobs, shares, findings, parents, charges, account
    )
    return usage._replace(budgets=_budgets(cluster, period, usage))
