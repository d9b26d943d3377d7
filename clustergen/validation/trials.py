"""`validate --jobs`: chooses the jobs that show whether GPUs are confined and limits hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from clustergen.findings import Finding
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.slurm.trial_jobs import OneGpuJob, attempt
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_spec import NVIDIA, gpu_file
from clustergen.host.spec.slurm_state import NodeView
from clustergen.host.wire import call
from clustergen.model.accounts import ANY_GPU, JobLimits, Limits
from clustergen.model.loader import Site
from clustergen.model.lowering.gpus import slurm_type
from clustergen.slurm.config import Record

_SECONDS_A_JOB = 70


def _way_in(site: Site, partition: Record) -> tuple[str, list[str]] | None:
    """A user who may run there, and her options. Root is used wherever it is let in."""
    accounts, qos = (set(partition.items(key)) - {"ALL"} for key in ("AllowAccounts", "AllowQos"))
    if (not accounts or "root" in accounts) and (not qos or "normal" in qos):
        return "root", []
    for name, account in site.cluster.accounts.items():
        lineage = [name]
        while site.config.release >= "23.02" and (above := site.cluster.accounts.get(lineage[-1])):
            lineage.append(above.parent or "root")
        usable = [one for one in account.qos or ["normal"] if not qos or one in qos]
        if account.users and usable and (not accounts or accounts.intersection(lineage)):
            chosen = [f"--qos={usable[0]}"] if qos else []
            return next(iter(account.users)), [f"--account={name}", *chosen]
    return None


def one_gpu_jobs(
    site: Site, nodes: Sequence[str], views: Mapping[str, NodeView]
) -> Iterator[OneGpuJob | Finding]:
    """One node of each line stands for the rest: an idle one, if there is one."""
    config, chosen = site.config, set(nodes)
    ways = [(set(config.nodes_of(p)), p.name, _way_in(site, p)) for p in config.partitions]
    ways.sort(key=lambda way: (way[2] or ("",))[0] != "root")
    for line in config.nodes:
        gpu = next((gres for gres in line.gres if gres.name == "gpu"), None)
        own = [n for n in line.hosts if n in chosen and any(n in members for members, *_ in ways)]
        if not (gpu and own):
            continue
        states = {node: views[node].state if node in views else "" for node in own}
        own.sort(key=lambda node: (states[node] != "IDLE", states[node] != "MIXED"))
        stem = gpu_file(line.declared.vendor if line.declared else NVIDIA, 0).removesuffix("0")
        one = f"--gres={gpu._replace(amount=1)}"
        jobs = (
            OneGpuJob(node, way[0], [f"--partition={partition}", one, *way[1]], stem)
            for node in own
            for members, partition, way in ways
            if way and node in members
        )
        message = "the model names no user who may run a job on this node"
        fix = "add one to an account that its partition allows, or waive trial-not-run"
        yield next(jobs, found("trial-not-run", message, fix=fix)._replace(nodes=(own[0],)))


def _just_over(site: Site, limits: Limits | JobLimits | None) -> list[str]:
    for name, count in limits.gpus.items() if limits else ():
        kind = "" if name == ANY_GPU else f"{slurm_type(site.cluster, name)}:"
        return [f"--gpus={kind}{count + 1}"]
    return [f"--ntasks={limits.cpus + 1}"] if limits and limits.cpus is not None else []


def _over_limit_jobs(site: Site) -> Iterator[tuple[str, list[str]]]:
    cluster = site.cluster
    for name, account in cluster.accounts.items():
        user = next(iter(account.users), None)
        usable = {qos: [f"--qos={qos}"] for qos in account.qos}
        usable |= {p.qos: [f"--partition={n}"] for n, p in cluster.partitions.items() if p.qos}
        for qos, options in usable.items():
            limits = cluster.qos.get(qos)
            over = limits and (
                _just_over(site, limits.per_job) or _just_over(site, limits.per_user)
            )
            if user and over:
                who = [f"--uid={user}", f"--account={name}"]
                yield f"the limit of QOS {qos}", [*who, *options, *over]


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
    request = call(attempt, jobs, dict(_over_limit_jobs(site)))
    seconds = _SECONDS_A_JOB * (len(jobs) + 1)
    outcome = ask(Connection.to(site.cluster), {head: request}, seconds)[head]
    if isinstance(outcome, Reply):
        return _unwaived(site, [*findings, *outcome.answer])
    return [outcome]
