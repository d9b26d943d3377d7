"""Turns a model and the past jobs into the request of a run. Pure."""

import datetime
import math
import random
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from clustergen.host.spec.associations import Associations, Kind
from clustergen.host.spec.terms import budgets_of
from clustergen.model.loader import Site
from clustergen.model.lowering.associations import associations_of
from clustergen.rendering.slurm_files import scripts, slurm_files
from clustergen.replay.inside.run import Job, Request
from clustergen.slurm import writer
from clustergen.slurm.config import Record, Settings, SlurmConfig
from clustergen.slurm.times import parse_time

DAY = 86400
AFTERMATH = 2 * DAY  # for which a run goes on while jobs still wait
_HALF_LIVES = 4  # of past use that are read before the start
_NOISE = 0.02
_PHASE_SHIFT = 66  # five runs then spread evenly over backfill's 30 s, and the priorities' 300 s
# The settings that bear on which job starts when. All others are the sandbox's own.
_OF_SCHEDULING = (
    "(?i)ClusterName|Priority|FairShare|Scheduler|Select|Preempt|Def(Mem|Cpu)|Max(Mem|JobCount)"
    "|GresTypes|Licenses|Topology|EnforcePartLimits|JobRequeue|AccountingStorageTRES"
)
_OF_A_HOST = "(?i)NodeAddr|NodeHostname|BcastAddr|Port|State|Reason"
_OF_THE_SITE = "(?i)AllocNodes|Suspend|Resume|PowerDown|PowerUp"
_SANDBOX = """
SlurmctldHost=replay(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation=/var/state
SlurmctldPidFile=/run/slurmctld.pid
ProctrackType=proctrack/pgid
MailProg=/usr/bin/true
MpiDefault=none
MinJobAge=2
OverTimeLimit=UNLIMITED
SlurmdTimeout=0
SlurmctldTimeout=0
MessageTimeout=100
SlurmctldParameters=conmgr_threads=2
"""


class Window(NamedTuple):
    """The past jobs, as every run gets them."""

    start: int
    end: int  # when the last job started in reality
    step: int
    earlier: Sequence[Job]  # those that had started before, and whose use counts at the start
    jobs: Sequence[Job]  # those that were running or waiting at the start come first
    carried: int  # how many those are


def _step(jobs: Sequence[Job], seconds: int) -> int:
    """Coarse steps are fast, and would blur short jobs."""
    usual = statistics.median(job.length for job in jobs)
    return 60 if usual >= 600 or seconds > 3 * DAY else 10 if usual >= 120 or seconds > 7200 else 1


def window_of(jobs: Sequence[Job], since: int | None) -> Window | None:
    """None if no job was submitted since then."""
    first = jobs[0].submitted if since is None and jobs else since or 0
    new = [job for job in jobs if job.submitted >= first]
    if not new:
        return None
    end = max(job.started for job in new)
    step = _step(new, end - new[0].submitted)
    start = new[0].submitted - new[0].submitted % step
    before = [job for job in jobs if job.submitted < first]
    running = [
        job._replace(
            submitted=start - step,
            length=job.started + job.length - start,
            limit=job.limit and job.limit - (start - job.started) // 60,
        )
        for job in before
        if job.started < start < job.started + job.length
    ]
    carried = [*running, *(job._replace(submitted=start) for job in before if job.started >= start)]
    earlier = [job for job in before if job.started < start]
    return Window(start, max(end, start + step), step, earlier, [*carried, *new], len(carried))


def perturbed(request: Request, run: int) -> Request:
    """The first run has the true lengths. Run N changes them in the same way under both models.

    Nobody knows at which second Slurm's own cycles stood, so each run also shifts those.
    """
    if not run:
        return request
    chance = random.Random(run)
    lengths = [round(job.length * chance.uniform(1 - _NOISE, 1 + _NOISE)) for job in request.jobs]
    jobs = [
        job._replace(length=min(length, job.limit * 60 or length))
        for job, length in zip(request.jobs, lengths, strict=True)
    ]
    return request._replace(jobs=jobs, phase=(request.phase + run * _PHASE_SHIFT) % 300)


def _half_life(config: SlurmConfig) -> int:
    seconds = parse_time(config.settings.text("PriorityDecayHalfLife", "7-0"))
    return seconds or 0


def seconds_of_past(site: Site) -> int:
    """How far before its start a replay has to know the jobs, for fair-share and for budgets."""
    budgets = budgets_of(associations_of(site.cluster)) if site.config.has_database else {}
    periods = {"month": 31 * DAY, "quarter": 92 * DAY}
    longest = (periods.get(budget.period, 366 * DAY) for budget in budgets.values())
    return min(max([_HALF_LIVES * _half_life(site.config) or 366 * DAY, *longest]), 366 * DAY)


def _billing(job: Job, partition: Settings, flags: set[str]) -> float:
    """A job that named no type of GPU is taken to have had the dearest."""
    weights = {}
    for item in partition.items("TRESBillingWeights"):
        if found := re.fullmatch(r"(?i)(.+)=([\d.]+)([KMGT]?)", item):
            unit = {"K": 1 / 1024, "G": 1024, "T": 1024**2}.get(found[3].upper(), 1)
            weights[found[1].lower()] = float(found[2]) / (unit if found[1].lower() == "mem" else 1)
    if not weights:
        return job.cpus or job.nodes
    amounts = {"cpu": job.cpus, "mem": job.memory, "node": job.nodes}
    of_the_node = [weights.get(name, 0) * amount for name, amount in amounts.items()]
    of_gres = []
    for name, count in job.gres.items():
        kind = f"gres/{name.partition(':')[0]}"
        typed = [w for key, w in weights.items() if key.startswith(f"{kind}:")]
        own = weights.get(f"gres/{name}".lower(), 0) if ":" in name else max(typed, default=0)
        of_gres += [count * weights.get(kind, 0), count * own]
    if "max_tres_gres" in flags:
        return max(of_the_node) + sum(of_gres)
    return (max if "max_tres" in flags else sum)([*of_the_node, *of_gres])


def _usage(
    config: SlurmConfig, declared: Associations, window: Window
) -> dict[tuple[str, str], float]:
    partitions = {one.name: one for one in config.partitions}
    factors = {e.name: e.values.get("UsageFactor") for e in declared.entries if e.kind == Kind.QOS}
    flags, rate = (
        config.settings.words("PriorityFlags"),
        math.log(2) / (_half_life(config) or math.inf),
    )
    usage = defaultdict[tuple[str, str], float](float)
    for job in window.earlier:
        oldest, newest = window.start - job.started, max(window.start - job.started - job.length, 0)
        seconds = (
            (math.exp(-rate * newest) - math.exp(-rate * oldest)) / rate
            if rate
            else oldest - newest
        )
        billing = _billing(job, partitions.get(job.partition, Settings()), flags)
        usage[job.user, job.account] += seconds * billing * float(factors.get(job.qos) or 1)
    return usage


def _spent(window: Window) -> dict[str, dict[str, float]]:
    spent = defaultdict[str, dict[str, float]](lambda: defaultdict(float))
    for job in (job for job in window.earlier if job.gpus):
        end = min(job.started + job.length, window.start)
        for midnight in range(job.started - job.started % DAY, end, DAY):
            day = str(datetime.datetime.fromtimestamp(midnight, datetime.UTC).date())
            seconds = min(end, midnight + DAY) - max(job.started, midnight)
            spent[job.account][day] += job.gpus * seconds / 3600
    return spent


def _groups(
    config: SlurmConfig, declared: Associations | None, jobs: Sequence[Job]
) -> dict[str, list[str]]:
    """No host is asked, so a user is in the group that would explain the user's jobs."""
    entries = declared.entries if declared else ()
    of_account = {e.account: e.name for e in reversed(entries) if e.kind == Kind.GROUP}
    members = {(e.name, e.account) for e in entries if e.kind == Kind.USER}
    allowed = {one.name: one.items("AllowGroups") for one in config.partitions}
    groups = {e.name: set[str]() for e in entries if e.kind == Kind.GROUP}
    for user, account, partition in {(job.user, job.account, job.partition) for job in jobs}:
        own = [] if (user, account) in members else [of_account.get(account)]
        for group in filter(None, (*own, *allowed.get(partition, ())[:1])):
            groups.setdefault(group, set()).add(user)
    return {name: sorted(users) for name, users in sorted(groups.items())}


def _requeued(
    config: SlurmConfig, declared: Associations | None, jobs: Sequence[Job]
) -> list[tuple[str, str]]:
    """The partitions and QOS of the jobs that Slurm would requeue when it preempts them."""
    settings, entries = config.settings, declared.entries if declared else ()
    by_qos = "qos" in settings.text("PreemptType").lower()
    of_qos = {e.name: e.values.get("PreemptMode", "") for e in entries if e.kind == Kind.QOS}
    of_partition = {one.name: one.text("PreemptMode") for one in config.partitions}

    def is_requeued(partition: str, qos: str) -> bool:
        own = (of_qos.get(qos, "") if by_qos else of_partition.get(partition, "")).lower()
        mode = settings.text("PreemptMode").lower() if own in ("", "cluster", "within") else own
        return "requeue" in mode and settings.text("JobRequeue") != "0"

    return sorted(pair for pair in {(job.partition, job.qos) for job in jobs} if is_requeued(*pair))


def _line(record: Record, without: str) -> str:
    return writer.line(Settings(one for one in record if not re.match(without, one.key)))


def _slurm_conf(config: SlurmConfig, has_rules: bool) -> Iterator[str]:
    yield _SANDBOX
    for setting in config.settings:
        if re.match(_OF_SCHEDULING, setting.key):
            yield writer.pair(setting).replace("select/cons_res", "select/cons_tres")
    if config.has_database:
        enforced = ",".join((*config.settings.items("AccountingStorageEnforce"), "nojobs"))
        yield "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=localhost"
        yield f"AccountingStorageEnforce={enforced}"
    yield "JobSubmitPlugins=lua" if has_rules else ""
    yield from (f"{_line(line, _OF_A_HOST)} State=EXTERNAL" for line in config.nodes)
    yield from map(writer.line, config.node_sets)
    yield from (_line(partition, _OF_THE_SITE) for partition in config.partitions)


def _down_nodes(config: SlurmConfig) -> list[str]:
    out = ("DOWN", "DRAIN", "FAIL", "FUTURE")
    return [
        n for line in config.nodes if line.text("State").upper().startswith(out) for n in line.hosts
    ]


def gpus_of(config: SlurmConfig) -> int:
    down = set(_down_nodes(config))
    return sum(line.amount("gpu") for node, line in config.line_of.items() if node not in down)


def request_for(site: Site, window: Window, release: str) -> Request:
    """`release` is that of the slurmctld that runs it."""
    config = site.config
    declared = associations_of(site.cluster) if config.has_database else None
    files = {name: text for name, text in slurm_files(site).items() if name.startswith("topology")}
    # The jobs have their CPUs and memory already, so only this rule of job_submit.lua is left.
    if site.cluster.slurm.require_gpu_type and not site.cluster.files.job_submit:
        files["job_submit.lua"] = scripts(site._replace(config=replace(config, release=release)))[
            "job_submit.lua"
        ]
    files["slurm.conf"] = "\n".join(_slurm_conf(config, "job_submit.lua" in files)) + "\n"
    usage = _usage(config, declared, window) if declared else {}
    return Request(
        files,
        declared.to_json() if declared else None,
        _groups(config, declared, window.jobs),
        _down_nodes(config),
        [(*who, used) for who, used in usage.items()],
        _spent(window),
        _requeued(config, declared, window.jobs),
        window.jobs,
        window.start,
        window.end,
        window.end + AFTERMATH,
        window.step,
        "defer" in config.settings.words("SchedulerParameters"),
        None if "none" not in config.settings.text("PreemptType", "none") else gpus_of(config),
    )


def left_out_of(site: Site) -> Iterator[str]:
    """What a model has, and a replay does not reproduce."""
    cluster = site.cluster
    parts = {
        "its reservations": cluster.reservations,
        "the time that nodes take to power up": "ResumeProgram" in site.config.settings,
        "its dynamic nodes": site.config.has_dynamic_nodes,
        "its own job_submit.lua": cluster.files.job_submit,
        "the cancelling of idle jobs": cluster.idle_jobs and cluster.idle_jobs.cancel_after,
    }
    return (what for what, is_there in parts.items() if is_there)
