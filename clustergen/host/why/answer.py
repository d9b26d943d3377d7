"""Puts the causes together, for a job, a user or an account. Pure, but for `ask_slurm`."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import BadUsage, counted, did_you_mean
from clustergen.host.slurm.assoc_cache import Association, Limit
from clustergen.host.why import limits, own_state, resources
from clustergen.host.why.causes import Cause, moment, update
from clustergen.host.why.facts import Amounts, Facts, Job, Shown, gather, gres_in, usable_qos

_MOST_EXPLAINED = 5  # kinds of waiting jobs of a user or an account
_MOST_JOBS = 100  # that one cause names
_IN_LINE = ("Resources", "Priority", "None")  # a job with any other reason holds up nobody


class Explained(NamedTuple):
    job: Job
    summary: str
    never: bool = False
    causes: Sequence[Cause] = ()
    alike: int = 0  # how many more jobs wait in the same way


class Position(NamedTuple):
    """Where a user stands in one account, or an account."""

    account: str
    user: str
    fair_share: float | None
    running: int
    pending: int
    limits: Sequence[Limit]


class Answer(NamedTuple):
    positions: Sequence[Position]
    jobs: Sequence[Explained]


def _ahead(job: Job, partition: Shown, facts: Facts) -> Iterator[Cause]:
    own = set(hostlist.expand(partition["Nodes"]) if partition["Nodes"] else ())
    tiers = {
        name: int(shown["PriorityTier"])
        for name, shown in facts.partitions.items()
        if shown["Nodes"] and not own.isdisjoint(hostlist.expand(shown["Nodes"]))
    }
    lists = {text: text.split(",") for text in {one.partition for one in facts.pending}}
    best = {text: max(tiers.get(name, -1) for name in names) for text, names in lists.items()}
    mine = (int(partition["PriorityTier"]), int(job.priority), -int(job.number))
    ranked = [
        (rank, one)
        for one in facts.pending
        if one.reason in _IN_LINE
        and (rank := (best[one.partition], int(one.priority), -int(one.number))) > mine
        and one is not job
    ]
    ranked.sort(reverse=True)
    ahead = [one for _, one in ranked]
    if ahead or job.reason == "Priority":
        message = f"Its priority is {job.priority}, and "
        message += f"it stands behind {counted(len(ahead), 'job')}." if ahead else ""
        message += "" if ahead else "it stands behind jobs that are not shown here."
        fix = "wait for its turn; a shorter time limit lets it into a gap sooner"
        if ahead and ranked[0][0][0] == mine[0]:
            fix += f", and an admin can run {update(job, f'priority={ranked[0][0][1] + 1}')}"
        yield Cause("priority", message, fix, jobs=ahead, waits_for=[one.id for one in ahead])


def _with_default_cpus(job: Job, partition: Shown) -> Amounts:
    """Until a job starts, squeue leaves out the CPUs that come with its GPUs, and their memory."""
    usual = re.search(r"DefCpuPerGPU=(\d+)", partition.get("JobDefaults", ""))
    each = max(gres_in(job.cpus_per_gpu).values(), default=int(usual[1]) if usual else 0)
    amounts, nodes = dict(job.amounts), job.amounts.get("node", 1)
    gpus = amounts.get("gres/gpu") or gres_in(job.per_node).get("gres/gpu", 0) * nodes
    cpus = amounts.get("cpu", 1)
    if each * gpus > cpus:
        if amounts.get("mem") == cpus * int(partition.get("DefMemPerCPU", 0)):
            amounts["mem"] *= each * gpus / cpus
        amounts["cpu"] = each * gpus
    return amounts


def _in_partition(job: Job, partition: Shown, is_eligible: bool, facts: Facts) -> list[Cause]:
    found = list(own_state.of_the_partition(job, partition, facts))
    for amounts in (job.amounts, _with_default_cpus(job, partition)):
        found += limits.binding(job, partition["PartitionName"], amounts, facts)
        found += resources.Search(job, partition, amounts, facts).causes()
        if found or not is_eligible or job.reason == "Priority":
            break
    if any(cause.never for cause in found):
        return [cause for cause in found if cause.never]
    in_line = is_eligible and job.reason in ("Priority", "None")
    return [*found, *(_ahead(job, partition, facts) if in_line else ())]


def _unexplained(job: Job) -> Cause:
    if job.reason == "None":
        return Cause("not-tried", "Nothing is seen to keep it.", "wait for the next round")
    message = f"Slurm's reason is {job.reason}, and nothing that you may see says more."
    return Cause("other", message, "ask again in a minute, or see `man squeue` on that reason")


def explained(job: Job, facts: Facts) -> Explained:
    who = f"Job {job.id} of {job.user}" + (f" in account {job.account}" if job.account else "")
    if not job.is_pending:
        since = f" since {moment(int(job.start))}" if job.start.isdigit() else ""
        return Explained(job, f"{who} does not wait. It is {job.state} on {job.nodes}{since}.")
    own = list(own_state.of_the_job(job, facts))
    names = [name for name in job.partition.split(",") if name in facts.partitions]
    each = [_in_partition(job, facts.partitions[name], not own, facts) for name in names]
    possible = [causes for causes in each if not any(cause.never for cause in causes)]
    found = [*own, *(cause for causes in possible or each for cause in causes)]
    found += resources.licenses(job, facts)
    causes = list({cause.message: cause for cause in found}.values()) or [_unexplained(job)]
    never = any(cause.never for cause in causes)
    how = "cannot start as things are, however long it waits" if never else "waits"
    few = [c._replace(jobs=c.jobs[:_MOST_JOBS], waits_for=c.waits_for[:_MOST_JOBS]) for c in causes]
    return Explained(job, f"{who} {how}.", never, few)


def _is_named(job: Job, array: str, task: str) -> bool:
    own, _, tasks = job.id.partition("_")
    if not task or own != array:
        return not task and array in (own, job.number)
    ranges = re.findall(r"(?:^|[\[,])(\d+)(?:-(\d+))?(?::(\d+))?", tasks)
    return any(
        int(task) in range(int(first), int(last or first) + 1, int(step or 1))
        for first, last, step in ranges
    )


def _each_kind(jobs: Sequence[Job], facts: Facts) -> list[Explained]:
    """The first in line of each kind."""
    kinds = [(job.user, job.account, job.qos, job.partition, job.reason) for job in jobs]
    counts, first = Counter(kinds), dict(zip(kinds[::-1], jobs[::-1]))
    return [
        explained(first[kind], facts)._replace(alike=count - 1)
        for kind, count in counts.most_common(_MOST_EXPLAINED)
    ]


def _position(one: Association, qos: Sequence[str], jobs: Sequence[Job], facts: Facts) -> Position:
    found = (limit for name in qos or [""] for limit in limits.holding(one, [name], facts))
    shown = [limit for limit in found if one.user or not limit.field.endswith("PU")]
    factor = facts.cache.value(one, "SharesRaw/Norm/Level/Factor").rpartition("/")[2]
    pending = sum(job.is_pending for job in jobs)
    share = float(factor) if one.user and factor else None
    return Position(*one[:2], share, len(jobs) - pending, pending, list(dict.fromkeys(shown)))


def answer(subject: str, facts: Facts, qos_of: Callable[[str, str], Sequence[str]]) -> Answer:
    every, cache = (*facts.pending, *facts.running), facts.cache
    if named := re.fullmatch(r"([0-9]{1,10})(?:_([0-9]{1,10})|_\[.*|[.+]\w+)?", subject):
        near = (job for job in every if job.id.startswith(named[1]) or job.number == named[1])
        if jobs := [job for job in near if _is_named(job, named[1], named[2])]:
            return Answer((), _each_kind([job for job in jobs if job.is_pending] or jobs, facts))
    positions, own = [], [job for job in every if job.user == subject]
    for one in (one for one in cache.lines if one.user == subject):
        jobs = [job for job in own if job.account == one.account]
        positions.append(_position(one, qos_of(one.account, subject), jobs, facts))
    if (top := Association(subject.lower())) in cache.lines:
        jobs = facts.within(top.account, every)
        positions.append(_position(top, qos_of(top.account, ""), jobs, facts))
        own = list(dict.fromkeys((*own, *jobs)))
    if positions or own:
        return Answer(positions, _each_kind([job for job in own if job.is_pending], facts))
    if named:
        fix = f"if it has ended, `sacct --jobs={named[1]}` says how"
        raise BadUsage.of("unknown-job", f"the queue shows no job {subject}", fix)
    known = {name for one in cache.lines for name in one[:2] if name}
    fix = did_you_mean(subject, known, "see `sshare --all` for the names")
    raise BadUsage.of("unknown-name", f"Slurm shows no user or account {subject!r}", fix)


def ask_slurm(subject: str) -> Answer:
    facts = gather()
    return answer(
        subject, facts, functools.partial(usable_qos, facts.settings.get("clustername", ""))
    )
