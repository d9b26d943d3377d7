"""`validate --jobs`: chooses the jobs that show whether GPUs are confined and limits hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from clustergen.findings import Finding
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.slurm.trial_jobs import OneGpuJob, attempt
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_spec import NVIDIA, gpu_file
from clustergen.host.spec.slurm_state import NodeView
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.validation.limit_trials import over_limit_jobs
from clustergen.validation.ways_in import WayIn, entries_of, ways_in

_SECONDS_A_JOB = 70


def one_gpu_jobs(
    site: Site, nodes: Sequence[str], views: Mapping[str, NodeView]
) -> Iterator[OneGpuJob | Finding]:
    """One node of each line stands for the rest: an idle one, if there is one."""
    config, chosen = site.config, set(nodes)
    members = {partition.name: set(config.nodes_of(partition)) for partition in config.partitions}
    first_ways: dict[str, WayIn] = {}
    for way in ways_in(site, entries_of(site)):
        first_ways.setdefault(way.partition.name, way)
    for line in config.nodes:
        gpu = next((gres for gres in line.gres if gres.name == "gpu"), None)
        own = [n for n in line.hosts if n in chosen and any(n in its for its in members.values())]
        if not (gpu and own):
            continue
        states = {node: views[node].state if node in views else "" for node in own}
        own.sort(key=lambda node: (states[node] != "IDLE", states[node] != "MIXED"))
        stem = gpu_file(line.declared.vendor if line.declared else NVIDIA, 0).removesuffix("0")
        one = f"--gres={gpu._replace(amount=1)}"
        jobs = (
            OneGpuJob(node, way.user, [one, *way.options()], stem)
            for node in own
            for way in first_ways.values()
            if node in members[way.partition.name]
        )
        message = "the model names no user who may run a job on this node"
        fix = "add one to an account that its partition allows, or waive trial-not-run"
        yield next(jobs, found("trial-not-run", message, fix=fix)._replace(nodes=(own[0],)))


def _unwaived(site: Site, findings: Iterable[Finding]) -> list[Finding]:
    """A trial that belongs to no node is waived with any node's."""
    exceptions = site.cluster.exceptions.items()
    waived = {host for host, exception in exceptions if "trial-not-run" in exception.waive}
    return [
        finding
        for finding in findings
        if not (finding.code == "trial-not-run" and waived and waived.issuperset(finding.nodes))
    ]


def run_trials(
    site: Site, head: str | None, nodes: Sequence[str], views: Mapping[str, NodeView]
) -> list[Finding]:
    if head is None:
        return _unwaived(site, [found("trial-not-run", "no controller answered")])
    planned = list(one_gpu_jobs(site, nodes, views))
    jobs = [one for one in planned if isinstance(one, OneGpuJob)]
    findings = [one for one in planned if isinstance(one, Finding)]
    request = call(attempt, jobs, over_limit_jobs(site))
    seconds = _SECONDS_A_JOB * (len(jobs) + 1)
    outcome = ask(Connection.to(site.cluster), {head: request}, seconds)[head]
    if isinstance(outcome, Reply):
        return _unwaived(site, [*findings, *outcome.answer])
    return [outcome]
