"""Budgets and last days that are not whole, or that a job could get around."""

from collections.abc import Iterator, Mapping

from clustergen.findings import Finding, Place, error, warning
from clustergen.host.spec.associations import Key, Values, lineage, qos_of
from clustergen.host.spec.budgets import ON_ALL_JOBS, ON_ONE_JOB
from clustergen.host.spec.terms import BUDGET, UNTIL
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.associations import configured, with_conf
from clustergen.slurm.config import SlurmConfig
from clustergen.slurm.gres import SHARED

_Entries = Mapping[Key, Values]


def periods(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, account in cluster.accounts.items():
        path, budget = ("accounts", name, "budget"), account.budget
        if not budget or cluster.source.is_damaged(*path):
            continue
        if bool(budget.period) == bool(budget.first_day or budget.until) or bool(
            budget.first_day
        ) != bool(budget.until):
            message = f"the budget of {name} needs either a period, or both from and until"
            fix = "write period: month, quarter or year, or else the first and the last day"
            yield error("budget-period", message, fix, cluster.place(*path))
        elif budget.first_day and budget.until and budget.until < budget.first_day:
            message = f"the budget of {name} ends before it begins"
            yield error(
                "budget-period", message, "swap the two days", cluster.place(*path, "until")
            )


def _usable_qos(entries: _Entries, key: Key, config: SlurmConfig) -> dict[str, Values]:
    """Those of its jobs, and those of the partitions."""
    names = {*qos_of(entries, key), *(one.text("QOS").lower() for one in config.partitions)}
    return {name: entries.get(("qos", name, ""), {}) for name in sorted(names) if name}


def _ways_of_the_cluster(config: SlurmConfig) -> Iterator[tuple[str, str, Place | None]]:
    settings = config.settings
    if "gres/gpu" not in settings.words("AccountingStorageTRES"):
        fix = "add gres/gpu to AccountingStorageTRES"
        yield "Slurm does not count GPUs", fix, settings.place_of("AccountingStorageTRES")
    enforced = settings.words("AccountingStorageEnforce")
    if not enforced & {"safe", "all"} or enforced & {"nojobs"}:
        fix = "leave safe in AccountingStorageEnforce, and nojobs out"
        yield (
            "Slurm would kill jobs, or not record them",
            fix,
            settings.place_of("AccountingStorageEnforce"),
        )
    if "basic" in settings.text("PriorityType", "basic" if config.release < "23.11" else ""):
        fix = "set PriorityType to priority/multifactor"
        yield "priority/basic counts no use", fix, settings.place_of("PriorityType")
    if settings.text("PriorityUsageResetPeriod", "none").lower() != "none":
        fix = "remove PriorityUsageResetPeriod"
        yield (
            "Slurm forgets all use at each reset",
            fix,
            settings.place_of("PriorityUsageResetPeriod"),
        )


def _ways_of(
    key: Key, entries: _Entries, cluster: Cluster, config: SlurmConfig
) -> Iterator[tuple[str, str, Place | None]]:
    """For a member or an account under a budget."""
    usable, own = _usable_qos(entries, key, config), qos_of(entries, key)
    for name, values in usable.items():
        if name in own and float(values.get("UsageFactor") or 1) < 1:
            problem = f"Slurm counts only a part of the hours of the QOS {name}"
            yield (
                problem,
                "remove its usage_factor, or do not let this account use it",
                cluster.place("qos", name, "usage_factor"),
            )
        if values.keys() & {ON_ALL_JOBS, ON_ONE_JOB}:
            problem = (
                f"the QOS {name} has a limit on GPU-minutes, which takes the place of the account's"
            )
            yield problem, "remove that limit", cluster.place("qos", name, "conf")
    if ON_ONE_JOB in entries[key] or entries[key].keys() >= {BUDGET, ON_ALL_JOBS}:
        path = ("accounts", key[2], "users", key[1]) if key[2] else ("accounts", key[1])
        problem = f"{key[1]} has a limit of its own on GPU-minutes"
        yield problem, "remove that limit", cluster.place(*path, "conf")
    if key[0] != "account":
        return
    above = {one[1] for one in lineage(entries, key)}
    for partition in config.partitions:
        allowed, denied = (
            set(partition.items(f"{how}Accounts")) - {"ALL"} for how in ("Allow", "Deny")
        )
        is_open = above & allowed if allowed else not above & denied
        lines = config.members(partition)[0] if is_open else ()
        if any(line.amount(name) for line in lines for name in SHARED):
            problem = (
                f"partition {partition.name} has shards or MPS, which Slurm does not count as GPUs"
            )
            fix = "keep the accounts that have a budget out of that partition, with allow_accounts"
            yield problem, fix, cluster.place("partitions", partition.name)


def _of_budgets(cluster: Cluster, config: SlurmConfig, entries: _Entries) -> Iterator[Finding]:
    held = [
        key
        for key in entries
        if key[0] != "qos" and any(BUDGET in entries.get(one, ()) for one in lineage(entries, key))
    ]
    if not held:
        return
    first = cluster.place("accounts", next(k[1] for k in held if BUDGET in entries[k]), "budget")
    # Most members have what their account has.
    held = [key for key in held if key[0] == "account" or entries[key].keys() & {"QOS", ON_ONE_JOB}]
    ways = [
        *_ways_of_the_cluster(config),
        *(way for key in held for way in _ways_of(key, entries, cluster, config)),
    ]
    for problem, fix, place in dict.fromkeys(ways):
        yield error(
            "budget-bypassed", f"a budget cannot hold, because {problem}", fix, place or first
        )
    for name in sorted({name for key in held for name in qos_of(entries, key)}):
        usual = {"Flags": "DenyOnLimit"} if cluster.is_production else {}
        if "DenyOnLimit" not in entries.get(("qos", name, ""), usual).get("Flags", ""):
            message = f"with the QOS {name}, a job that is larger than its budget waits for ever"
            fix = "give that QOS conf: {Flags: DenyOnLimit}, so that the job is refused"
            yield warning("never-refused", message, fix, cluster.place("qos", name))


def _of_last_days(cluster: Cluster, config: SlurmConfig, entries: _Entries) -> Iterator[Finding]:
    for key in (key for key, values in entries.items() if UNTIL in values):
        fields = {
            field for values in _usable_qos(entries, key, config).values() for field in values
        }
        if "GrpJobs" in fields and fields & {"MaxJobsPU", "MaxJobsPA"}:
            message = (
                f"the jobs of {key[1]} could start after this day, because a QOS limits both "
                "all its jobs and each user's or account's"
            )
            fix = "keep only one of those two limits on jobs"
            yield error(
                "end-bypassed",
                message,
                fix,
                cluster.place("accounts", key[2], "users", key[1], "until"),
            )


def ways_around(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if cluster.has_terms and config.has_database:
        entries = {one.entry.key: with_conf(cluster, one).values for one in configured(cluster)}
        yield from _of_budgets(cluster, config, entries)
        yield from _of_last_days(cluster, config, entries)


CHECKS = (periods, ways_around)
