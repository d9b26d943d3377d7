"""Accounts, users and QOS in sacctmgr's own words."""

from graphlib import TopologicalSorter

from clustergen.host.spec.associations import Associations, Entry, Kind, Values
from clustergen.model.accounts import ANY_GPU, Account, JobLimits, Limits, Member, Qos
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.gpus import slurm_type
from clustergen.slurm.times import UNLIMITED, format_time

# For each scope: the fields for resources, running jobs and submitted jobs.
SCOPES = {
    "total": ("GrpTRES", "GrpJobs", "GrpSubmit"),
    "per_account": ("MaxTRESPA", "MaxJobsPA", "MaxSubmitPA"),
    "per_user": ("MaxTRESPU", "MaxJobsPU", "MaxSubmitPU"),
    "per_job": ("MaxTRES", "", ""),
}


def gpu_tres(cluster: Cluster, name: str) -> str:
    return "gres/gpu" if name == ANY_GPU else f"gres/gpu:{slurm_type(cluster, name).lower()}"


def _present(values: dict[str, object]) -> Values:
    return {key: str(value) for key, value in values.items() if value not in (None, "")}


def _resources(cluster: Cluster, field: str, limits: Limits | JobLimits) -> dict[str, object]:
    amounts = {"cpu": limits.cpus, "mem": limits.memory, "node": limits.nodes}
    amounts |= {gpu_tres(cluster, name): count for name, count in limits.gpus.items()}
    return {f"{field} {name}": amount for name, amount in amounts.items()}


def _limits(cluster: Cluster, scope: str, limits: Limits | None) -> Values:
    if not limits:
        return {}
    resources, jobs, submitted = SCOPES[scope]
    counts = {jobs: limits.jobs, submitted: limits.submitted}
    return _present({**_resources(cluster, resources, limits), **counts})


def _per_job(cluster: Cluster, limits: JobLimits | None) -> Values:
    if not limits:
        return {}
    time = limits.time
    wall = None if time is None or time == UNLIMITED else format_time(-(-time // 60) * 60)
    return _present({**_resources(cluster, "MaxTRES", limits), "MaxWall": wall})


def _qos(cluster: Cluster, qos: Qos) -> Values:
    factor = None if qos.usage_factor is None else f"{qos.usage_factor:.6f}"
    own = {"Priority": qos.priority, "UsageFactor": factor, "PreemptMode": qos.preempt}
    # Without the flag, a job that can never meet a limit waits for ever.
    flags = "DenyOnLimit" if cluster.is_production else None
    return {
        **_present({**own, "Preempt": ",".join(sorted(set(qos.preempts))), "Flags": flags}),
        **_limits(cluster, "total", qos.total),
        **_limits(cluster, "per_account", qos.per_account),
        **_limits(cluster, "per_user", qos.per_user),
        **_per_job(cluster, qos.per_job),
    }


def _account(cluster: Cluster, account: Account) -> Values:
    own = {
        "Parent": account.parent or "root",
        "Share": account.shares,
        "Description": account.description,
        "QOS": ",".join(sorted(set(account.qos))),
        "DefaultQOS": next(iter(account.qos), None),
    }
    limits = _limits(cluster, "total", account.total) | _per_job(cluster, account.per_job)
    return _present({**own}) | limits


def _member(cluster: Cluster, account: Account, member: Member) -> Values:
    limits = _limits(cluster, "total", member.limits or account.per_user)
    return _present({"Share": member.shares}) | limits


def associations_of(cluster: Cluster) -> Associations:
    """Of a model that passed `check`. Parents come before their children."""
    accounts, production = cluster.accounts, cluster.is_production
    above = {name: {account.parent} & accounts.keys() for name, account in accounts.items()}
    entries = [Entry(Kind.QOS, name, "", _qos(cluster, qos)) for name, qos in cluster.qos.items()]
    if accounts and "normal" not in cluster.qos and production:
        # The flag of a job's QOS also decides about the limits of its account.
        entries.append(Entry(Kind.QOS, "normal", "", {"Flags": "DenyOnLimit"}, partial=True))
    order = [name for name in TopologicalSorter(above).static_order() if name]
    entries += [Entry(Kind.ACCOUNT, name, "", _account(cluster, accounts[name])) for name in order]
    defaults = {}
    for name, account in accounts.items():
        usual = _member(cluster, account, Member())
        for user, member in account.users.items():
            own = member.limits or member.shares is not None
            entries.append(
                Entry(Kind.USER, user, name, _member(cluster, account, member) if own else usual)
            )
            if member.default or (production and user not in defaults):
                defaults[user] = name
        entries += [Entry(Kind.GROUP, group, name, usual) for group in account.groups]
    if not production:  # an adopted database holds more than the model says
        entries = [entry._replace(partial=True) for entry in entries]
    return Associations(cluster.name, entries, defaults)
