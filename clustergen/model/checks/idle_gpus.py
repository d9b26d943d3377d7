"""The times and the names under `idle_jobs`."""

from collections.abc import Iterator

from clustergen.findings import Finding, did_you_mean, error
from clustergen.model.cluster import Cluster
from clustergen.slurm.config import SlurmConfig


def times(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    rules = cluster.idle_jobs
    if not rules or cluster.source.is_damaged("idle_jobs"):
        return
    if not cluster.monitoring.sampler:
        message, fix = (
            "only the sampler can tell that a job is idle",
            "set monitoring.sampler: true",
        )
        yield error("needs-other-field", message, fix, cluster.place("idle_jobs"))
    if rules.warn_after < cluster.monitoring.interval:
        message = "warn_after is unlimited, or shorter than the time between two readings"
        fix = "write a time such as 1h"
        yield error("bad-value", message, fix, cluster.place("idle_jobs", "warn_after"))
    if rules.cancel_after is not None and rules.cancel_after <= rules.warn_after:
        message = "a job would be cancelled before its user could act on the warning"
        fix = "make cancel_after longer than warn_after, or remove it"
        yield error("bad-value", message, fix, cluster.place("idle_jobs", "cancel_after"))


def exemptions(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """A misspelt name would exempt nobody."""
    if not (rules := cluster.idle_jobs):
        return
    accounts = cluster.accounts
    known = {"exempt_partitions": set(cluster.partitions)}
    if cluster.is_production and accounts:
        known |= {"exempt_accounts": {*accounts, "root"}, "exempt_qos": {*cluster.qos, "normal"}}
        if not any(account.groups for account in accounts.values()):
            known["exempt_users"] = {"root", *(u for one in accounts.values() for u in one.users)}
    for field, names in known.items():
        for name in (name for name in getattr(rules, field) if name not in names):
            fix = did_you_mean(name, names, "name one that the model has")
            place = cluster.place("idle_jobs", field, name)
            yield error("unknown-exemption", f"{field} has {name}, which is not known", fix, place)


CHECKS = (times, exemptions)
