"""The users' page. Every script in it is sized to the limits that it would meet."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clustergen.model.accounts import ANY_GPU, JobLimits, Limits, Qos, Resources
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site
from clustergen.model.values import Duration, Mebibytes
from clustergen.reports import recipes
from clustergen.reports.jinja import fill
from clustergen.reports.offers import Offer, gpu_limit, longest, offers
from clustergen.slurm.config import Record
from clustergen.slurm.times import UNLIMITED, format_time, parse_time

_HOUR, _TASKS = 3600, 4


class Script(NamedTuple):
    title: str
    options: list[str]
    command: str


def as_text(text: str) -> str:
    """The admin's words stay words in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&#~!])", r"\\\1", text)


def _time(seconds: int | None) -> str:
    return "unlimited" if seconds in (None, UNLIMITED) else Duration(seconds or 0).text


def _size(mebibytes: int) -> str:
    return f"{mebibytes // 1024}G" if mebibytes >= 4096 else f"{mebibytes}M"


def _in_words(limits: Resources) -> str:
    said = [
        f"{n} {'' if kind == ANY_GPU else kind + ' '}GPU{'s' * (n != 1)}"
        for kind, n in limits.gpus.items()
    ]
    nouns = {
        "cpus": "CPUs",
        "nodes": "nodes",
        "jobs": "running jobs",
        "submitted": "jobs in the queue",
    }
    for field, value in limits:
        if isinstance(value, Duration | Mebibytes):
            said.append(value.text + " of memory" * (field == "memory"))
        elif isinstance(value, int):
            said.append(f"{value} {nouns[field]}")
    return ", ".join(said)


_SCOPES = {"per_job": "a job", "per_user": "a user", "per_account": "an account", "total": "in all"}


def _limits(holder: object) -> list[str]:
    found = ((getattr(holder, field, None), scope) for field, scope in _SCOPES.items())
    return [
        f"{scope}: {words}" for limits, scope in found if limits and (words := _in_words(limits))
    ]


def _listed(partition: Record, key: str) -> list[str]:
    return [name for name in partition.items(key) if name.upper() != "ALL"]


def _who(partition: Record) -> str:
    labels = {"AllowAccounts": "accounts", "AllowGroups": "Unix groups", "AllowQos": "with QOS"}
    labels |= {"DenyAccounts": "not accounts", "DenyQos": "not with QOS"}
    said = [
        f"{label} {', '.join(names)}"
        for key, label in labels.items()
        if (names := _listed(partition, key))
    ]
    return "; ".join(said) or "everyone"


def _partition_row(site: Site, partition: Record) -> list[str]:
    keys = {"MaxNodes": "a job's nodes", "MaxCPUsPerNode": "CPUs of a node, for all its jobs"}
    notes = [f"{what}: {n}" for key, what in keys.items() if (n := partition.number(key))]
    notes += _limits(site.cluster.qos.get(partition.text("QOS")))
    mode = partition.text("PreemptMode", "OFF").lower()
    notes += [f"jobs may be preempted ({mode})"] * (mode != "off")
    if grace := partition.number("GraceTime"):
        notes.append(f"a preempted job gets SIGTERM, and {_time(grace)} to end")
    notes += ["closed"] * (partition.text("State", "UP").upper() != "UP")
    most = longest(partition)
    return [
        f"`{partition.name}`" + " (default)" * partition.is_on("Default"),
        str(len(site.config.nodes_of(partition))),
        _time(parse_time(partition.text("DefaultTime")) or most),
        _time(most),
        as_text(_who(partition)),
        as_text("; ".join(notes)),
    ]


def _may_use(cluster: Cluster, qos: str) -> str:
    accounts = [
        f"`{name}`" + " (its default)" * (cluster.qos_of(name)[0] == qos)
        for name in cluster.accounts
        if qos in cluster.qos_of(name)
    ]
    partitions = [f"`{name}`" for name, one in cluster.partitions.items() if one.qos == qos]
    said = [f"accounts {', '.join(accounts)}"] * bool(accounts)
    if any(qos in member.qos for one in cluster.accounts.values() for member in one.users.values()):
        said.append("users to whom an admin has granted it")
    said += [f"it applies by itself to every job in {', '.join(partitions)}"] * bool(partitions)
    return "; ".join(said) or ("no account" if cluster.accounts else "everyone")


def _qos_row(cluster: Cluster, name: str, qos: Qos) -> list[str]:
    victims = ", ".join(qos.preempts)
    stronger = ", ".join(other for other, one in cluster.qos.items() if name in one.preempts)
    effects = [
        f"its jobs start sooner (priority {qos.priority})" * bool(qos.priority),
        ""
        if qos.usage_factor is None
        else f"use counts {qos.usage_factor:g} times against your share",
        f"it preempts jobs of {victims}" * bool(victims),
        f"its jobs may be preempted by {stronger} ({qos.preempt or 'requeue'})" * bool(stronger),
    ]
    return [f"`--qos={name}`", _may_use(cluster, name), as_text("; ".join(filter(None, effects)))]


def _binding(site: Site, partition: Record) -> list[Limits | JobLimits]:
    """Those of the partition's QOS and of the QOS that a job has if it names none."""
    cluster = site.cluster
    usual = {account.qos[0] for account in cluster.accounts.values() if account.qos}
    names = {partition.text("QOS"), "normal", *usual, *_listed(partition, "AllowQos")[:1]}
    holders: list[Qos] = [qos for name, qos in cluster.qos.items() if name in names]
    return [limits for qos in holders for field in _SCOPES if (limits := getattr(qos, field))]


def _options(site: Site, partition: Record, offer: Offer | None, nodes: int) -> list[str] | None:
    """None if the limits admit no such job."""
    limits = _binding(site, partition)

    def capped(wanted: int, field: str, share: int = nodes) -> int:
        caps = (getattr(one, field, None) for one in limits)
        return min([wanted, *(cap // share for cap in caps if cap is not None and cap >= 0)])

    room = [
        offer.nodes if offer else len(site.config.nodes_of(partition)),
        capped(nodes, "nodes", 1),
    ]
    room += [partition.number("MaxNodes") or nodes]
    room += [n for one in limits if offer and (n := gpu_limit(one, offer.gres)) is not None]
    cpus = capped(offer.cpus if offer else 1, "cpus")
    if min(room) < nodes or nodes < (partition.number("MinNodes") or 1) or not cpus:
        return None
    options = [
        f"--partition={partition.name}",
        *(f"--qos={q}" for q in _listed(partition, "AllowQos")[:1]),
    ]
    options += [f"--nodes={nodes}", "--ntasks-per-node=1", *(offer.options() if offer else ())]
    options.append(f"--cpus-per-task={cpus}")
    if offer and offer.mebibytes > 1:
        options.append(f"--mem={_size(capped(offer.mebibytes, 'memory'))}")
    return [
        *options,
        f"--time={format_time(capped(min(longest(partition) or _HOUR, _HOUR), 'time', 1))}",
    ]


def _first_fit(site: Site, nodes: int) -> list[str] | None:
    """With a GPU if any partition has one; in the default partition, or one open to all."""
    usable = [p for p in site.config.partitions if p.text("State", "UP").upper() == "UP"]
    usable.sort(key=lambda p: (not p.is_on("Default"), _who(p) != "everyone"))
    choices: list[tuple[Record, Offer | None]] = [(p, o) for p in usable for o in offers(site, p)]
    choices = choices or [(partition, None) for partition in usable]
    return next(filter(None, (_options(site, p, offer, nodes) for p, offer in choices)), None)


def _scripts(site: Site, one: list[str] | None) -> Iterator[Script]:
    if one:
        yield Script("One GPU", one, "python3 train.py")
    if several := _first_fit(site, 2):
        yield Script("Several nodes", several, "srun python3 train.py    # once on each node")
        for title, command in recipes.across_nodes(site.cluster):
            yield Script(title, several, command)
    for title, command in recipes.in_containers(site.cluster) if one else ():
        yield Script(title, one or [], command)
    size = site.config.settings.number("MaxArraySize")
    queued = (getattr(q.per_user, "submitted", None) for q in site.cluster.qos.values())
    tasks = min([_TASKS, _TASKS if size is None else size, *filter(None, queued)])
    if one and tasks > 1:
        yield Script(
            "An array",
            [*one, f"--array=0-{tasks - 1}"],
            'python3 train.py --seed "$SLURM_ARRAY_TASK_ID"',
        )


def guide(site: Site) -> str:
    cluster, config, one = site.cluster, site.config, _first_fit(site, 1)
    visible = [partition for partition in config.partitions if not partition.is_on("Hidden")]
    gpus: dict[tuple[object, ...], tuple[Offer, list[str]]] = {}
    # A partition that only borrows a node's CPUs does not set what is fair on it.
    for partition in sorted(visible, key=lambda one: "MaxCPUsPerNode" in one):
        for offer in offers(site, partition):
            gpus.setdefault(offer[1:5], (offer, []))[1].append(partition.name)
    holders = (("QOS", cluster.qos), ("Account", cluster.accounts))
    return fill(
        "guide.md",
        cluster=cluster,
        partitions=[_partition_row(site, partition) for partition in visible],
        qos=[_qos_row(cluster, name, qos) for name, qos in cluster.qos.items()],
        gpus=gpus.values(),
        limits=[
            (f"{kind} `{name}`", "; ".join(said))
            for kind, table in holders
            for name, holder in table.items()
            if (said := _limits(holder))
        ],
        interactive=one,
        scripts=list(_scripts(site, one)),
        reorders="enable_user_top" in config.settings.words("SchedulerParameters"),
        has_our_commands=config.other_files is None,  # a model, and no hand-written files
        size=_size,
        text=as_text,
    )
