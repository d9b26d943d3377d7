"""Where cluster.yaml sets a limit that Slurm has. Pure."""

import contextlib

from clustergen.host.slurm.assoc_cache import Limit
from clustergen.host.spec.associations import Kind, lineage
from clustergen.host.spec.budgets import ON_ALL_JOBS, ON_ONE_JOB
from clustergen.host.spec.terms import BUDGET, CLOSING, UNTIL
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site
from clustergen.model.lowering.associations import SCOPES, Configured, configured
from clustergen.model.lowering.sacctmgr_keys import key_of
from clustergen.model.values import Mistake

_RESOURCES = {"cpu": "cpus", "mem": "memory", "node": "nodes"}
_BY_HAND = "Slurm's database alone, and not in cluster.yaml"


def _modelled(cluster: Cluster, one: Configured, limit: Limit) -> tuple[str, ...]:
    field, _, resource = limit.field.partition(" ")
    scope = next((name for name, fields in SCOPES.items() if field in fields), "per_job")
    own = dict(
        zip(SCOPES[scope], (_RESOURCES.get(resource, "gpus"), "jobs", "submitted"), strict=True)
    )
    name = own.get(field, "time")
    if one.entry.kind != Kind.USER:
        return *one.path, scope, name
    if cluster.accounts[one.entry.account].users[one.entry.name].limits:
        return *one.path, "limits", name
    return *one.path[:2], "per_user", name


def _path_in(cluster: Cluster, one: Configured, limit: Limit) -> tuple[str, ...] | None:
    values = one.entry.values
    if UNTIL in values and limit.field in CLOSING and limit.value == 0:
        return *one.path, "until"
    if BUDGET in values and limit.field in (ON_ALL_JOBS, ON_ONE_JOB):
        return *one.path, "budget"
    for name in one.conf:
        with contextlib.suppress(Mistake):
            field = key_of(one.entry.kind, name, cluster.slurm.version).field
            if field == limit.field.partition(" ")[0] and limit.field not in values:
                return *one.path, "conf", name
    return _modelled(cluster, one, limit) if limit.field in values else None


def _path_of_the_database(cluster: Cluster, limit: Limit) -> tuple[str, ...] | None:
    """A limit on one job comes from the nearest account that has one."""
    entries = {one.entry.key: one for one in configured(cluster)}
    key = (limit.kind, limit.name, limit.account)
    account = cluster.accounts.get(limit.account)
    if key not in entries and account and account.groups and limit.field.startswith("Grp"):
        return ("accounts", limit.account, "per_user") if account.per_user else None
    keys = lineage({key: one.entry.values for key, one in entries.items()}, key)
    owners = keys[:1] if limit.field.startswith("Grp") else keys
    paths = (_path_in(cluster, entries[owner], limit) for owner in owners if owner in entries)
    return next(filter(None, paths), None)


def place_of(site: Site, limit: Limit) -> str | None:
    cluster = site.cluster
    if limit.kind == "partition":
        record = next((one for one in site.config.partitions if one.name == limit.name), None)
        place = record.place_of(limit.field) if record and limit.field in record else None
        return f"{place} (partitions.{limit.name})" if place else None
    if limit.kind in ("license", "reservation"):
        section = f"{limit.kind}s"
        is_declared = limit.name in getattr(cluster, section)
        path: tuple[str, ...] | None = (section, limit.name) if is_declared else None
        return f"{cluster.place(*path)} ({'.'.join(path)})" if path else None
    path = _path_of_the_database(cluster, limit)
    return f"{cluster.place(*path)} ({'.'.join(path)})" if path else _BY_HAND
