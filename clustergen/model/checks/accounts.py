"""The account tree, QOS, limits and preemption."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from clustergen.findings import Finding, Place, Severity, did_you_mean, error, warning
from clustergen.model.accounts import ANY_GPU, JobLimits, Limits
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.associations import SCOPES, gpu_tres
from clustergen.slurm.config import SlurmConfig


def _loop(graph: dict[str, list[str]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as cycle:
        return list(cycle.args[1])
    return []


def unknown(
    what: str, names: Iterable[str], known: Iterable[str], place: Place | None
) -> Iterator[Finding]:
    section = "qos" if what == "qos" else "accounts"
    for name in (name for name in names if name not in known):
        fix = did_you_mean(name, known, f"add it under {section}")
        yield error(f"unknown-{what}", f'"{name}" is not under {section}', fix, place)


def needs_accounting(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if config.has_database:
        return
    paths: list[tuple[str, ...]] = [(f,) for f in ("accounts", "qos") if getattr(cluster, f)]
    for name, partition in cluster.partitions.items():
        fields = ("qos", "allow_qos", "billing")
        paths += [
            ("partitions", name, f)
            for f in fields
            if f in partition.model_fields_set and getattr(partition, f)
        ]
    for path in paths:
        message = f"{'.'.join(path)} does nothing without slurmdbd"
        yield error("needs-accounting", message, "turn accounting on", cluster.place(*path))


def account_tree(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    accounts, known = cluster.accounts, {*cluster.accounts, "root"}
    if "root" in accounts:
        place = cluster.place("accounts", "root")
        yield error("reserved-name", "root is Slurm's own top account", "rename it", place)
    parents = {name: [account.parent] for name, account in accounts.items() if account.parent}
    for name, parent in parents.items():
        if parent[0] not in known:
            yield from unknown("account", parent, known, cluster.place("accounts", name, "parent"))
    if loop := _loop(parents):
        message = f"accounts are each other's parents: {' > '.join(loop[:8])}"
        place = cluster.place("accounts", loop[0], "parent")
        yield error("account-loop", message, "remove one parent", place)


def default_accounts(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    homes: dict[str, list[str]] = {}
    for name, account in cluster.accounts.items():
        for user in account.users:
            homes.setdefault(user, []).append(name)
    for user, names in homes.items():
        chosen = [name for name in names if cluster.accounts[name].users[user].default]
        if len(names) > 1 and len(chosen) != 1:
            yield error(
                "default-account",
                f"{user} is in {' and '.join(names[:5])}, with {len(chosen)} marked as the default",
                f"in exactly one of them write users: {{{user}: {{default: true}}}}, "
                "or fill in the default column of the CSV",
                cluster.place("accounts", names[-1], "users", user),
            )


def references(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    qos_names = {*cluster.qos, "normal"}
    for name, account in cluster.accounts.items():
        if account.qos:
            place = cluster.place("accounts", name, "qos")
            yield from maybe_elsewhere(cluster, unknown("qos", account.qos, qos_names, place))
    for name, qos in cluster.qos.items():
        yield from unknown("qos", qos.preempts, qos_names, cluster.place("qos", name, "preempts"))
    for record in config.partitions:
        for what, keys, known in (
            ("qos", ("QOS", "AllowQos", "DenyQos"), qos_names),
            ("account", ("AllowAccounts", "DenyAccounts"), {*cluster.accounts, "root"}),
        ):
            for key in keys:
                names = [name.lower() for name in record.items(key) if name.upper() != "ALL"]
                yield from maybe_elsewhere(
                    cluster, unknown(what, names, known, record.place_of(key))
                )


def maybe_elsewhere(cluster: Cluster, findings: Iterable[Finding]) -> Iterator[Finding]:
    """An imported site may keep these in the database alone."""
    for finding in findings:
        yield finding if cluster.is_production else finding._replace(severity=Severity.WARNING)


def _all_limits(cluster: Cluster) -> Iterator[tuple[tuple[str, ...], Limits | JobLimits]]:
    for section, entries in (("qos", cluster.qos), ("accounts", cluster.accounts)):
        for name, entry in entries.items():
            for scope in SCOPES:
                if limits := getattr(entry, scope, None):
                    yield (section, name, scope), limits
    for name, account in cluster.accounts.items():
        for user, member in account.users.items():
            if member.limits:
                yield ("accounts", name, "users", user, "limits"), member.limits


def limits_enforced(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    enforced = config.settings.words("AccountingStorageEnforce") & {"limits", "safe", "all"}
    dated = (("accounts", name) for name in cluster.accounts if cluster.has_terms)
    first = next((path for path, _ in _all_limits(cluster)), None) or next(dated, None)
    if first and config.has_database and not enforced:
        yield error(
            "limits-not-enforced",
            "limits are declared, but Slurm would only store them",
            "declare accounts, and leave limits in AccountingStorageEnforce",
            config.settings.place_of("AccountingStorageEnforce") or cluster.place(*first),
        )


def gpu_limits(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    tracked = config.settings.words("AccountingStorageTRES")
    types = [name.partition(":")[2] for name in tracked if name.startswith("gres/gpu:")]
    screened = cluster.slurm.require_gpu_type or cluster.files.job_submit
    for path, limits in _all_limits(cluster) if config.has_database else ():
        for name, count in limits.gpus.items():
            place = cluster.place(*path, "gpus", name)
            if gpu_tres(cluster, name) not in tracked:
                message = f"there is a limit on {gpu_tres(cluster, name)}, which is not tracked"
                fix = did_you_mean(name, types, "name a type that a node has")
                yield error("unknown-gpu-type", message, fix, place)
            elif not screened and limits.gpus.get(ANY_GPU, count + 1) > count:
                yield error(
                    "typed-limit-bypassed",
                    f"a job that asks for GPUs without a type gets {name} past this limit",
                    "set slurm.require_gpu_type: true, or use a limit without a type, "
                    "in the QOS of a partition that holds only these GPUs",
                    place,
                )


def _caps(limits: Limits | None) -> dict[str, int]:
    stated = limits.model_dump(exclude={"gpus"}, exclude_none=True) if limits else {}
    return stated | {f"gpus.{kind}": n for kind, n in (limits.gpus if limits else {}).items()}


def members_above_the_qos(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """A member's limit and a QOS's per_user both bind, so the higher one never does."""
    if any(
        one.qos in cluster.qos and cluster.qos[one.qos].per_user
        for one in cluster.partitions.values()
    ):
        return  # in that partition, its QOS takes the place of the job's
    for name, account in cluster.accounts.items():
        for user, member in ((u, m) for u, m in account.users.items() if m.limits):
            usable = [*dict.fromkeys((*cluster.qos_of(name), *member.qos))]
            caps = [_caps(cluster.qos[q].per_user if q in cluster.qos else None) for q in usable]
            for field, own in _caps(member.limits).items():
                # Each QOS counts a user's jobs apart from those of the others.
                if (most := sum(cap.get(field, own) for cap in caps)) < own:
                    yield warning(
                        "limit-has-no-effect",
                        f"{user} may have {own} of {field} in {name}, "
                        f"but per_user of the QOS {' and '.join(usable)} allows only {most}",
                        "raise that per_user, or move it from the QOS to the account's per_user",
                        cluster.place("accounts", name, "users", user, "limits"),
                    )


def preemption(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    preempts = {name: qos.preempts for name, qos in cluster.qos.items() if qos.preempts}
    if loop := _loop(preempts):
        message = f"QOS preempt each other: {' > '.join(loop[:8])}"
        yield error(
            "preemption",
            message,
            "let only one of them preempt the other",
            cluster.place("qos", loop[0], "preempts"),
        )
    tiers = [1 if p.tier is None else p.tier for p in cluster.partitions.values()]
    for (name, partition), tier in zip(cluster.partitions.items(), tiers, strict=True):
        place = cluster.place("partitions", name, "preempt")
        if partition.preempt and preempts:
            message = "Slurm preempts either by partition tier or by QOS"
            yield error("preemption", message, "remove this, or every preempts under qos", place)
        elif partition.preempt and tier >= max(tiers):
            message = f'no partition has a higher tier than "{name}", so none preempts it'
            yield warning("preemption", message, "give another a higher tier", place)


CHECKS = (
    needs_accounting,
    account_tree,
    default_accounts,
    references,
    limits_enforced,
    gpu_limits,
    members_above_the_qos,
    preemption,
)
