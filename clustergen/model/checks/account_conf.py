"""`conf:` of the accounts, their members and the QOS; coordinators; and a member's own QOS."""

from collections.abc import Iterator

from clustergen.findings import Finding, did_you_mean, error
from clustergen.host.spec.associations import Values
from clustergen.model.checks.accounts import maybe_elsewhere, unknown
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.associations import Configured, configured
from clustergen.model.lowering.sacctmgr_keys import key_of, values_of
from clustergen.model.values import Mistake
from clustergen.slurm.config import SlurmConfig

_ALWAYS_TRACKED = {"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"}


def _judge(one: Configured, values: Values, config: SlurmConfig) -> None:
    tracked = _ALWAYS_TRACKED | config.settings.words("AccountingStorageTRES")
    for field, value in values.items():
        resource = field.partition(" ")[2]
        if resource and resource not in tracked:
            fix = did_you_mean(resource, tracked, "add it to AccountingStorageTRES")
            raise Mistake(f"limits {resource}, which Slurm does not track", fix)
        if field != "Flags" and one.entry.values.get(field, value) != value:
            stated = one.entry.values[field]
            problem = f"contradicts a field of this {one.entry.kind}, which sets {stated}"
            raise Mistake(problem, "keep one of the two", "conf-clash")


def _of_conf(
    cluster: Cluster, config: SlurmConfig, one: Configured, levels: Values
) -> Iterator[Finding]:
    seen, kind = set[str](), one.entry.kind
    for name, given in one.conf.items():
        place = cluster.place(*one.path, "conf", name)
        try:
            field = key_of(kind, name, config.release).field
            if field in seen:
                raise Mistake("is set twice, in two spellings", "keep one", "repeated-key")
            seen.add(field)
            _judge(one, values := values_of(kind, name, given, config.release), config)
            if (
                field == "AdminLevel"
                and levels.setdefault(one.entry.name, values[field]) != values[field]
            ):
                raise Mistake("differs in another account of this user", "keep one", "conf-clash")
        except Mistake as mistake:
            yield error(mistake.code, f"{name} {mistake.problem}", mistake.fix, place)
            continue
        if field in ("QOS", "DefaultQOS", "Preempt") and values[field]:
            names = (qos.lstrip("+-") for qos in values[field].split(","))
            yield from maybe_elsewhere(
                cluster, unknown("qos", names, {*cluster.qos, "normal"}, place)
            )


def passed_keys(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    levels: Values = {}
    for one in (one for one in configured(cluster) if one.conf):
        yield from _of_conf(cluster, config, one, levels)


def grants(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, account in cluster.accounts.items():
        for user, qos, grant in (
            (u, *own) for u, one in account.users.items() for own in one.qos.items()
        ):
            place = cluster.place("accounts", name, "users", user, "qos", qos)
            yield from maybe_elsewhere(
                cluster, unknown("qos", [qos], {*cluster.qos, "normal"}, place)
            )
            if grant.until and qos in cluster.qos_of(name):
                message = f"all members of {name} may use the QOS {qos}, so this grant cannot end"
                yield error("end-bypassed", message, "take the QOS out of the account's qos", place)


def coordinators(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    accounts = cluster.accounts
    if not cluster.is_production or any(account.groups for account in accounts.values()):
        return  # the database has users that the model does not list
    users = {user for account in accounts.values() for user in account.users}
    for name, account in accounts.items():
        for user in (user for user in account.coordinators if user not in users):
            fix = did_you_mean(user, users, "add the user to an account")
            place = cluster.place("accounts", name, "coordinators", user)
            yield error("unknown-user", f"the coordinator {user} is in no account", fix, place)


CHECKS = (passed_keys, grants, coordinators)
