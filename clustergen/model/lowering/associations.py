"""Accounts, users and QOS in sacctmgr's own words."""

import contextlib
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import NamedTuple

from clustergen.host.spec import budgets
from clustergen.host.spec.associations import Associations, Entry, Kind, Values
from clustergen.host.spec.terms import BUDGET, UNDER_BUDGET, UNTIL
from clustergen.model.accounts import ANY_GPU, Account, Budget, JobLimits, Limits, Member, Qos
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.gpus import slurm_type
from clustergen.model.lowering.sacctmgr_keys import values_of
from clustergen.model.values import Conf, Mistake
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


def _budget(budget: Budget) -> budgets.Budget:
    return budgets.Budget(budget.gpu_hours, budget.period or f"{budget.first_day}/{budget.until}")


def _budget_above(cluster: Cluster, account: Account) -> str | None:
    for _ in cluster.accounts:  # the parents may form a loop, which a check names
        name, above = account.parent, cluster.accounts.get(account.parent or "")
        if not above or above.budget:
            return name if above else None
        account = above
    return None


def _account(cluster: Cluster, account: Account) -> Values:
    own = {
        "Parent": account.parent or "root",
        "Share": account.shares,
        "Description": account.description,
        "QOS": ",".join(sorted(set(account.qos))),
        "DefaultQOS": next(iter(account.qos), None),
        BUDGET: account.budget and _budget(account.budget),
        UNDER_BUDGET: _budget_above(cluster, account),
    }
    limits = _limits(cluster, "total", account.total) | _per_job(cluster, account.per_job)
    return _present({**own}) | limits


def _member(cluster: Cluster, account: Account, member: Member) -> Values:
    limits = _limits(cluster, "total", member.limits or account.per_user)
    own: dict[str, object] = {"Share": member.shares, UNTIL: member.until}
    own["QOS"] = ",".join(f"+{name}" for name in sorted(member.qos))
    own |= {f"{UNTIL} {name}": grant.until for name, grant in member.qos.items()}
    return _present(own) | limits


class Configured(NamedTuple):
    """An account, a member or a QOS of the model, before its `conf:` is laid over its fields."""

    entry: Entry
    conf: Conf
    path: tuple[str, ...]


def configured(cluster: Cluster) -> Iterator[Configured]:
    for name, qos in cluster.qos.items():
        yield Configured(Entry(Kind.QOS, name, "", _qos(cluster, qos)), qos.conf, ("qos", name))
    for name, account in cluster.accounts.items():
        entry = Entry(Kind.ACCOUNT, name, "", _account(cluster, account))
        yield Configured(entry, account.conf, ("accounts", name))
    for name, account in cluster.accounts.items():
        usual = _member(cluster, account, Member())
        for user, member in account.users.items():
            values = _member(cluster, account, member) if member.model_fields_set else usual
            path = ("accounts", name, "users", user)
            yield Configured(Entry(Kind.USER, user, name, values), member.conf, path)


def with_conf(cluster: Cluster, one: Configured) -> Entry:
    """A key that `check` refuses is left out."""
    if not one.conf:
        return one.entry
    values = dict(one.entry.values)
    for name, given in one.conf.items():
        with contextlib.suppress(Mistake):
            values |= values_of(one.entry.kind, name, given, cluster.slurm.version)
    if values.get("Flags") and (ours := one.entry.values.get("Flags")):
        values["Flags"] = ",".join(sorted({ours, *values["Flags"].split(",")}))
    return one.entry._replace(values=values)


def _coordinators(cluster: Cluster) -> Iterator[Entry]:
    for name, account in cluster.accounts.items():
        yield from (
            Entry(Kind.COORDINATOR, user, name, {}) for user in dict.fromkeys(account.coordinators)
        )


def associations_of(cluster: Cluster) -> Associations:
    """Of a model that passed `check`. Parents come before their children."""
    accounts, production = cluster.accounts, cluster.is_production
    above = {name: {account.parent} & accounts.keys() for name, account in accounts.items()}
    own = {one.entry.key: with_conf(cluster, one) for one in configured(cluster)}
    # A user has one AdminLevel, whichever of her memberships states it.
    levels = {e.name: e.values["AdminLevel"] for e in own.values() if "AdminLevel" in e.values}
    entries = [own["qos", name, ""] for name in cluster.qos]
    if accounts and "normal" not in cluster.qos and production:
        # The flag of a job's QOS also decides about the limits of its account.
        entries.append(Entry(Kind.QOS, "normal", "", {"Flags": "DenyOnLimit"}, partial=True))
    order = [name for name in TopologicalSorter(above).static_order() if name]
    entries += [own["account", name, ""] for name in order]
    defaults = {}
    for name, account in accounts.items():
        for user, member in account.users.items():
            entry = own["user", user, name]
            if user in levels:
                entry = entry._replace(values={**entry.values, "AdminLevel": levels[user]})
            entries.append(entry)
            if member.default or (production and user not in defaults):
                defaults[user] = name
        usual = _member(cluster, account, Member())
        entries += [Entry(Kind.GROUP, group, name, usual) for group in account.groups]
    entries += _coordinators(cluster)
    if not production:  # an adopted database holds more than the model says
        entries = [entry._replace(partial=True) for entry in entries]
    return Associations(cluster.name, entries, defaults)
