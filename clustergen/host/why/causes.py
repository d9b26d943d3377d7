"""One cause of waiting, and the words that all causes share."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from clustergen.findings import counted, first_few
from clustergen.host.slurm.assoc_cache import Limit
from clustergen.host.why.facts import Job

_NOUNS = {"cpu": "CPU", "node": "node", "gres/gpu": "GPU", "billing": "billing point"}


class Cause(NamedTuple):
    code: str
    message: str
    fix: str
    never: bool = False  # waiting does not help
    limit: Limit | None = None  # or the setting, where the cause has no value
    jobs: Sequence[Job] = ()  # that hold what this job needs, or stand ahead of it
    waits_for: Sequence[str] = ()  # those of them after which this cause is gone


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def span(minutes: float) -> str:
    """As --time takes it."""
    if minutes == math.inf:
        return "unlimited"
    days, rest = divmod(int(minutes), 1440)
    return (f"{days}-" if days else "") + f"{rest // 60:02}:{rest % 60:02}:00"


def noun_of(resource: str) -> str:
    kind, _, name = resource.partition("/")
    if resource.startswith("gres/gpu:"):
        return f"{resource.partition(':')[2]} GPU"
    return _NOUNS.get(resource, f"{name} licence" if kind == "license" else name or kind)


def amount(resource: str, number: float) -> str:
    if resource == "mem":
        size = f"{number / 1024:,.1f} GiB" if number >= 1024 else f"{number:,.0f} MiB"
        return f"{size.replace('.0 ', ' ')} of memory"
    return counted(number, noun_of(resource))


def update(job: Job, change: str) -> str:
    return f"`scontrol update job={job.name} {change}`"


def wait_for(jobs: Sequence[Job]) -> str:
    if not jobs:
        return "wait until the jobs that hold it end"
    names, last = first_few((job.id for job in jobs), 8), max(job.ends for job in jobs)
    text = f"wait until job {names} ends" if len(jobs) == 1 else f"wait until jobs {names} end"
    return text if last == math.inf else f"{text}, by {moment(last)} at the latest"
