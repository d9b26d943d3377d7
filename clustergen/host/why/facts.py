"""Asks Slurm's commands, as whoever runs this. Slurm therefore decides what may be seen."""

from __future__ import annotations

import functools
import math
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from clustergen.findings import Refused
from clustergen.host.core.programs import run, slurm_release
from clustergen.host.slurm import assoc_cache, scontrol
from clustergen.host.spec.associations import tres_values
from clustergen.host.spec.times import seconds_in

Amounts = Mapping[str, float]  # by Slurm's name of the resource; memory is in MiB
Shown = Mapping[str, str]  # one line of scontrol, or of sacctmgr

JOB_FIELDS = (
    *("JobArrayID", "JobID", "UserName", "Account", "QOS", "Partition", "State", "Reason"),
    *("PriorityLong", "tres-alloc", "tres-per-node", "cpus-per-tres", "TimeLimit", "StartTime"),
    *("EndTime", "NodeList", "ReqNodes", "ExcNodes", "Feature", "Reservation", "Dependency"),
    "Licenses",
)
QOS_FIELDS = (
    *("Name", "Flags", "UsageFactor", "LimitFactor", "MaxTRESPU", "MaxJobsPU", "MaxSubmitPU"),
    *("MaxTRESPA", "MaxJobsPA", "MaxSubmitPA"),
)
SHOW = ("scontrol", "--all", "--details", "--oneliner", "show")
SHOW_QOS = ("sacctmgr", "-nP", "show", "qos", f"format={','.join(QOS_FIELDS)}")


@functools.cache
def amounts_in(text: str) -> Amounts:
    """Of a list such as cpu=8,mem=1T."""
    values = tres_values("", text).items()
    return {name.strip(): int(amount) for name, amount in values if amount.isdigit()}


@functools.cache
def gres_in(text: str) -> Amounts:
    """Of a list such as gpu:a100:4(S:0-1). A type's count is also in that of its kind."""
    amounts: dict[str, float] = {}
    for item in re.sub(r":?\(null\)|\([^)]*\)|gres[:/]|N/A", "", text).split(","):
        if parts := re.fullmatch(r"(\w+)(:[^:=]+?)??(?:[:=](\d+)([KMG]?))?", item):
            count = int(parts[3] or 1) * 1024 ** " KMG".index(parts[4] or " ")
            for name in {parts[1], parts[1] + (parts[2] or "")}:
                amounts[f"gres/{name}"] = amounts.get(f"gres/{name}", 0) + count
    return amounts


class Job(NamedTuple):
    """squeue's texts. Of a long queue, most are never looked at."""

    id: str  # such as 7_[1-9%2] for the pending tasks of an array
    number: str
    user: str
    account: str
    qos: str
    partition: str
    state: str
    reason: str
    priority: str
    resources: str
    per_node: str
    cpus_per_gpu: str
    time_limit: str
    start: str
    end: str
    nodes: str
    required: str
    excluded: str
    features: str
    reservation: str
    dependency: str
    licenses: str
    is_exclusive: bool  # it has its nodes to itself

    @property
    def name(self) -> str:
        """The id as scontrol takes it."""
        return self.id.partition("_[")[0]

    @property
    def is_pending(self) -> bool:
        return self.state == "PENDING"

    @property
    def amounts(self) -> Amounts:
        return amounts_in(self.resources)

    @property
    def minutes(self) -> float:
        seconds = seconds_in(self.time_limit)
        return math.inf if seconds is None else -(-seconds // 60)

    @property
    def ends(self) -> float:
        return int(self.end) if self.end.isdigit() and self.minutes < math.inf else math.inf


class Facts(NamedTuple):
    now: float
    pending: Sequence[Job]
    running: Sequence[Job]  # in the order of their ends
    cache: assoc_cache.Cache
    qos: Mapping[str, Shown]  # empty if slurmdbd does not answer
    settings: Shown
    nodes: Mapping[str, Shown]
    partitions: Mapping[str, Shown]
    reservations: Mapping[str, Shown]
    licenses: Mapping[str, Shown]

    def within(self, account: str, jobs: Sequence[Job]) -> list[Job]:
        """Those of these jobs that are in the account, or in one below it."""
        top, accounts = assoc_cache.Association(account), {job.account for job in jobs}
        below = {one for one in accounts if top in self.cache.lineage(assoc_cache.Association(one))}
        return [job for job in jobs if job.account in below]


def records_in(text: str, key: str) -> dict[str, Shown]:
    """A value with spaces, such as a node's reason, lasts until the next key."""
    records: dict[str, Shown] = {}
    for line in text.splitlines():
        if line.startswith(f"{key}="):
            parts = re.split(r" +([A-Z][\w/]*)=", f" {line}".replace("=(null)", "="))
            shown = dict(zip(parts[-2::-2], parts[::-2]))  # the first of two equal keys wins
            records[shown[key]] = shown
    return records


def _together(*questions: Callable[[], Any]) -> list[Any]:
    """With plain threads, as concurrent.futures takes longer to import than Slurm to answer."""
    answers: list[Any] = [None] * len(questions)

    def put(index: int) -> None:
        try:
            answers[index] = questions[index]()
        except Refused as refusal:
            answers[index] = refusal

    threads = [threading.Thread(target=put, args=(index,)) for index in range(len(questions))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for refusal in (answer for answer in answers if isinstance(answer, Refused)):
        raise refusal
    return answers


def _show(what: str, key: str) -> Callable[[], dict[str, Shown]]:
    # With PrivateData, Slurm may refuse one of these. The rest still says something.
    return lambda: records_in(run("env", "SLURM_TIME_FORMAT=%s", *SHOW, what).out, key)


def _qos() -> dict[str, Shown]:
    rows = (line.split("|") for line in run(*SHOW_QOS, timeout=10).out.splitlines())
    return {row[0]: dict(zip(QOS_FIELDS, row)) for row in rows if len(row) == len(QOS_FIELDS)}


def _jobs() -> list[Job]:
    is_new = slurm_release("squeue") >= "26.05"
    field, alone = ("Exclusive", "NODE") if is_new else ("OverSubscribe", "NO")
    rows = scontrol.queue((*JOB_FIELDS, field), "--all")
    return [Job._make((*row[:-1], row[-1] == alone)) for row in rows]


def gather() -> Facts:
    jobs, *others = _together(
        _jobs,
        lambda: assoc_cache.Cache(run(*assoc_cache.COMMAND).out),
        _qos,
        scontrol.settings,
        _show("node", "NodeName"),
        _show("partition", "PartitionName"),
        _show("reservation", "ReservationName"),
        _show("licenses", "LicenseName"),
    )
    running = sorted((job for job in jobs if not job.is_pending), key=lambda job: job.ends)
    return Facts(time.time(), [job for job in jobs if job.is_pending], running, *others)


def usable_qos(cluster: str, account: str, user: str) -> list[str]:
    """None while slurmdbd is away. The association's own limits are then still worth showing."""
    where = (f"account={account}", f"user={user}", f"cluster={cluster}")
    text = run("sacctmgr", "-nP", "show", "assoc", *where, "format=QOS", timeout=10).out
    return sorted(set(re.findall(r"[^,\s]+", text)))
