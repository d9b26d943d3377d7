"""An answer as text and as JSON, and the command clustergen-why."""

from __future__ import annotations

import gc
import json
import os
import pwd
import sys
from collections.abc import Callable, Iterator, Sequence

from clustergen.findings import BadUsage, Json, Refused, counted, printable
from clustergen.host.slurm.assoc_cache import Limit
from clustergen.host.why import limits
from clustergen.host.why.answer import Answer, Explained, Position, ask_slurm
from clustergen.host.why.causes import Cause, amount
from clustergen.host.why.facts import Job

PlaceOf = Callable[[Limit], "str | None"]  # where cluster.yaml has it
_SHOWN_JOBS = 5
_USAGE = """usage: clustergen-why [JOB|USER|ACCOUNT] [--json]

Says why a job waits and what would start it, or where a user or an account stands.
With no name, it answers for you."""


def _job(job: Job) -> str:
    if job.is_pending:
        return f"job {job.id} of {job.user} waits, with priority {job.priority}"
    has = (amount(name, job.amounts[name]) for name in ("gres/gpu", "cpu") if name in job.amounts)
    return f"job {job.id} of {job.user} has {' and '.join(has)} on {job.nodes}"


def _cause(cause: Cause, place_of: PlaceOf) -> Iterator[str]:
    yield f"  {cause.message}"
    if place := cause.limit and place_of(cause.limit):
        yield f"    set in: {place}"
    yield from (f"    {_job(job)}" for job in cause.jobs[:_SHOWN_JOBS])
    if len(cause.jobs) > _SHOWN_JOBS:
        yield "    and more, which --json lists"
    yield f"    fix: {cause.fix}"


def _position(one: Position, place_of: PlaceOf) -> Iterator[str]:
    who = f"User {one.user} in account {one.account}" if one.user else f"Account {one.account}"
    text = f"{who} has {counted(one.running, 'running job')} and {one.pending:,} waiting."
    if one.fair_share is not None:
        text += f" The fair-share factor is {one.fair_share:.2f}, where 1 goes first."
    yield text
    for limit in one.limits:
        yield f"  {limits.in_words(limit)}."
        if place := place_of(limit):
            yield f"    set in: {place}"


def _explained(one: Explained, place_of: PlaceOf) -> Iterator[str]:
    yield one.summary + (f" The queue has {one.alike:,} more like it." if one.alike else "")
    for cause in one.causes:
        yield from _cause(cause, place_of)


def as_text(answer: Answer, place_of: PlaceOf) -> str:
    """Other people's words, such as a node's reason, cannot steer the reader's terminal."""
    lines = [line for one in answer.positions for line in _position(one, place_of)]
    lines += (line for one in answer.jobs for line in _explained(one, place_of))
    return "\n".join(map(printable, lines))


def as_data(answer: Answer, place_of: PlaceOf) -> Json:
    def of_limit(limit: Limit | None) -> Json | None:
        return {**limit._asdict(), "place": place_of(limit)} if limit else None

    def of_cause(cause: Cause) -> Json:
        jobs = [job.id for job in cause.jobs]
        return {**cause._asdict(), "limit": of_limit(cause.limit), "jobs": jobs}

    return {
        "positions": [
            {**one._asdict(), "limits": list(map(of_limit, one.limits))} for one in answer.positions
        ],
        "jobs": [
            {
                **{key: getattr(one.job, key) for key in ("id", "user", "account", "state")},
                "slurm_reason": one.job.reason,
                "never": one.never,
                "alike": one.alike,
                "causes": list(map(of_cause, one.causes)),
            }
            for one in answer.jobs
        ],
    }


def main(arguments: Sequence[str]) -> int:
    """It has no right that its user lacks, and reads no file of clustergen's."""
    names = [argument for argument in arguments if argument != "--json"]
    if len(names) > 1 or any(name.startswith("-") for name in names):
        wants_help = bool({"-h", "--help"}.intersection(names))
        print(_USAGE, file=sys.stdout if wants_help else sys.stderr)
        return 0 if wants_help else 2
    gc.disable()  # it would only walk through a long queue again and again
    try:
        answer = ask_slurm(names[0] if names else pwd.getpwuid(os.getuid()).pw_name)
    except Refused as refusal:
        print(refusal, file=sys.stderr)
        return 2 if isinstance(refusal, BadUsage) else 1
    if "--json" in arguments:
        print(json.dumps(as_data(answer, lambda limit: None)))
    else:
        print(as_text(answer, lambda limit: None))
    return 0
