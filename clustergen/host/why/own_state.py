"""Causes in the job itself, and in the rules of its partition. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator

from clustergen.findings import counted
from clustergen.host.slurm.assoc_cache import Association, Limit
from clustergen.host.spec.times import seconds_in
from clustergen.host.why.causes import Cause, moment, span, update, wait_for
from clustergen.host.why.facts import Facts, Job, Shown


def _held(job: Job) -> Iterator[Cause]:
    release = f"`scontrol release {job.name}`"
    if job.reason == "JobHeldUser":
        yield Cause("held-by-user", "Its user holds it.", f"run {release}", never=True)
    elif job.priority == "0" and job.reason != "BadConstraints":
        by_admin = job.reason == "JobHeldAdmin"
        message = "An admin holds it." if by_admin else f"Slurm holds it: {job.reason}."
        yield Cause("held", message, f"an admin runs {release}", never=True)


def _dependency(job: Job, facts: Facts) -> Iterator[Cause]:
    terms = re.findall(r"(\w+)(?::(\d+)[^(]*)?\((failed|unfulfilled)\)", job.dependency)
    drop = f"drop the dependency with {update(job, 'dependency=')}"
    failed = [f"{kind}:{other}" for kind, other, state in terms if state == "failed"]
    if failed and (len(failed) == len(terms) or "?" not in job.dependency):
        message = f"It depends on {', '.join(failed)}, which can no longer come true."
        yield Cause("dependency-failed", message, drop, never=True)
    elif terms:
        ids, every = {other for _, other, _ in terms}, (*facts.running, *facts.pending)
        others = [one for one in every if ids & {one.number, one.id.partition("_")[0]}]
        message = f"It depends on {job.dependency.replace('(unfulfilled)', '')}."
        fix = f"wait for that, or {drop}"
        yield Cause("dependency", message, fix, jobs=others, waits_for=[one.id for one in others])


def _throttled(job: Job, facts: Facts) -> Iterator[Cause]:
    array = job.id.partition("_")[0]
    tasks = [one for one in facts.running if one.id.startswith(f"{array}_")]
    fix = f"{wait_for(tasks[:1])}, or run {update(job, 'arraytaskthrottle=0')}"
    message = f"Its array runs {counted(len(tasks), 'task')}, which is all that its % allows."
    yield Cause("array-limit", message, fix, jobs=tasks, waits_for=[one.id for one in tasks[:1]])


def _of_its_reservation(job: Job, facts: Facts) -> Iterator[Cause]:
    begins = facts.reservations.get(job.reservation, {}).get("StartTime", "")
    if begins.isdigit() and int(begins) > facts.now:
        message = f"Its reservation {job.reservation} begins at {moment(int(begins))}."
        fix = f"wait for that, or leave the reservation with {update(job, 'reservation=')}"
        limit = Limit("reservation", job.reservation)
        yield Cause("reservation-not-begun", message, fix, limit=limit)


def of_the_job(job: Job, facts: Facts) -> Iterator[Cause]:
    yield from _held(job)
    yield from _dependency(job, facts)
    yield from _of_its_reservation(job, facts)
    if job.reason == "JobArrayTaskLimit":
        yield from _throttled(job, facts)
    if job.reason == "BeginTime" and job.start.isdigit():
        message = f"It may not begin before {moment(int(job.start))}."
        yield Cause("begin-time", message, f"wait for that, or run {update(job, 'starttime=now')}")
    for what, name in (("account", job.account), ("QOS", job.qos)):
        if job.reason.lower() == f"invalid{what.lower()}":
            fix = f"choose another with {update(job, f'{what.lower()}=NAME')}"
            message = f"{job.user} may no longer use the {what} {name}."
            yield Cause(f"invalid-{what.lower()}", message, fix, never=True)


def _shut_out(job: Job, partition: Shown, facts: Facts) -> Iterator[Cause]:
    name, above = partition["PartitionName"], facts.cache.lineage(Association(job.account))
    if not above and not re.search("PartitionConfig|NotAllowed", job.reason):
        return  # a listed account may be above the job's, and hidden from the caller
    accounts = [job.account, *(one.account for one in above)]
    for what, own, key in (("account", accounts, "Accounts"), ("QOS", [job.qos], "Qos")):
        is_denial = f"Deny{key}" in partition
        field = f"Deny{key}" if is_denial else f"Allow{key}"
        listed = partition.get(field, "ALL")
        if listed != "ALL" and is_denial != set(listed.split(",")).isdisjoint(own):
            message = f"Partition {name} is closed to the {what} {own[0]}. It has {field}={listed}."
            fix = f"choose another partition with {update(job, 'partition=NAME')}"
            yield Cause("partition-access", message, fix, True, Limit("partition", name, "", field))


def of_the_partition(job: Job, partition: Shown, facts: Facts) -> Iterator[Cause]:
    name, flags = partition["PartitionName"], facts.qos.get(job.qos, {}).get("Flags", "")
    yield from _shut_out(job, partition, facts)
    if partition["State"] in ("DOWN", "INACTIVE"):
        fix = f"an admin runs `scontrol update partition={name} state=up`"
        message = f"Partition {name} is {partition['State']}, and starts no job."
        yield Cause("partition-closed", message, fix, limit=Limit("partition", name, "", "State"))
    longest = seconds_in(partition["MaxTime"])
    if longest and job.minutes > longest // 60 and "PartitionTimeLimit" not in flags:
        most = span(longest // 60)
        message = f"Its time limit is {span(job.minutes)}, and partition {name} allows {most}."
        limit = Limit("partition", name, "", "MaxTime", longest // 60)
        if job.time_limit[:1].isdigit() or job.time_limit == "UNLIMITED":
            fix = f"run {update(job, f'timelimit={most}')}"
            yield Cause("partition-time", message, fix, True, limit)
    nodes = job.amounts.get("node", 1)
    for field, sign, words in (("MaxNodes", 1, "at most"), ("MinNodes", -1, "at least")):
        bound = partition[field]
        if bound.isdigit() and sign * (nodes - int(bound)) > 0 and f"Partition{field}" not in flags:
            message = f"It asks for {counted(nodes, 'node')}, and partition {name} gives a job "
            limit = Limit("partition", name, "", field, int(bound))
            fix = f"submit it again with --nodes={bound}"
            yield Cause("partition-nodes", f"{message}{words} {bound}.", fix, True, limit)
