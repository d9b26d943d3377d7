"""`validate --jobs`: chooses the jobs that show whether GPUs are confined and limits hold."""

from collections.abc import Iterator, Sequence

from clustergen.findings import Finding
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_spec import NVIDIA, gpu_file
from clustergen.model.accounts import ANY_GPU, JobLimits, Limits
from clustergen.model.loader import Site
from clustergen.model.lowering.gpus import slurm_type

_SECONDS_A_JOB = 70


def _one_gpu_jobs(site: Site, nodes: Sequence[str]) -> Iterator[list[str]]:
    """One node of each line stands for the rest."""
    config, chosen = site.config, set(nodes)
    for line in config.nodes:
        gpu = next((gres for gres in line.gres if gres.name == "gpu"), None)
        vendor = line.declared.vendor if line.declared else NVIDIA
        stem = gpu_file(vendor, 0).removesuffix("0")
        for partition in config.partitions if gpu else ():
            members = config.nodes_of(partition)
            node = next((n for n in members if n in chosen and config.line_of[n] is line), None)
            closed = any(key in partition for key in ("AllowAccounts", "AllowQos"))
            if gpu and node and not closed:
                yield [node, partition.name, str(gpu._replace(amount=1)), stem]
                break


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


def run_trials(
    site: Site, connection: Connection, head: str | None, nodes: Sequence[str]
) -> list[Finding]:
    if head is None:
        return [found("not-judged", "no controller answered, so no job was tried")]
    jobs = list(_one_gpu_jobs(site, nodes))
    request = {"nodes": jobs, "over_limits": dict(_over_limit_jobs(site))}
    outcome = ask(connection, "try-jobs", {head: request}, _SECONDS_A_JOB * (len(jobs) + 1))[head]
    if isinstance(outcome, Reply):
        return [Finding.from_json(finding) for finding in outcome.data["findings"]]
    return [outcome]
