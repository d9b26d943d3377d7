"""When a job whose GPUs sit idle is warned, and when it is cancelled. Pure.

Each node writes into the job's AdminComment for how long all the job's GPUs there have been idle.
A figure counts only while it keeps growing, so a node that falls silent makes its job unknown.
"""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_MARK = re.compile(r"clustergen-idle:(\S*)")
_GRACE = re.compile(r"idle-grace(?:=([0-9]{1,6})([smhd])\b)?")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_FRESH_PAUSES = 3


def pause_for(warn_after: int) -> float:
    """The seconds between two reports of a node, and between two looks of the controller."""
    return min(max(warn_after / 20, 2), 60)


def reports_in(comment: str) -> dict[int, int]:
    """The idle seconds, by the rank of the node."""
    pairs = re.findall(r"(\d+)=(\d+)", ",".join(_MARK.findall(comment)))
    return {int(rank): int(seconds) for rank, seconds in pairs}


def comment_with(comment: str, rank: int, seconds: int | None) -> str:
    """What else the comment holds stays. None takes the node's report out."""
    reports = {**reports_in(comment), rank: seconds}
    text = ",".join(f"{n}={idle}" for n, idle in sorted(reports.items()) if idle is not None)
    return " ".join([*_MARK.sub("", comment).split(), *[f"clustergen-idle:{text}"] * bool(text)])


class Rules(NamedTuple):
    warn_after: int
    cancel_after: int | None = None
    dry_run: bool = False
    max_grace: int = 0  # negative if it is unlimited
    exempt_users: Sequence[str] = ()
    exempt_accounts: Sequence[str] = ()
    exempt_qos: Sequence[str] = ()
    exempt_partitions: Sequence[str] = ()


class RunningJob(NamedTuple):
    id: str  # 7_1 for a task of an array
    number: str
    user: str
    account: str
    qos: str
    partition: str
    nodes: str  # how many
    start: str
    admin_comment: str
    comment: str


class Watch(NamedTuple):
    """What the controller remembers of one run of a job."""

    reports: Mapping[int, int] = {}
    grown_at: Mapping[int, float] = {}  # when each of them last grew
    warned_at: float | None = None
    is_cancelled: bool = False


class Deed(enum.Enum):
    WARN = enum.auto()
    CANCEL = enum.auto()


def grace_of(job: RunningJob, rules: Rules) -> float:
    most = float("inf") if rules.max_grace < 0 else rules.max_grace
    asked = _GRACE.search(job.comment)
    return 0 if not asked else min(int(asked[1]) * _UNITS[asked[2]], most) if asked[1] else most


def is_exempt(job: RunningJob, rules: Rules) -> bool:
    lists = (rules.exempt_users, rules.exempt_accounts, rules.exempt_qos, rules.exempt_partitions)
    return any(own in names for own, names in zip(job[2:6], lists))


def judge(job: RunningJob, rules: Rules, before: Watch, now: float) -> tuple[Watch, Deed | None]:
    """No job is cancelled sooner after its warning than the rules leave between the two."""
    reports, grown_at = reports_in(job.admin_comment), {}
    for rank, seconds in reports.items():
        earlier = before.reports.get(rank, seconds)
        if seconds > earlier or (seconds == earlier and rank in before.grown_at):
            grown_at[rank] = now if seconds > earlier else before.grown_at[rank]
    ranks, grace = range(int(job.nodes)), grace_of(job, rules)
    idle = min(reports.get(rank, 0) for rank in ranks) - grace
    if idle < rules.warn_after or is_exempt(job, rules):
        return Watch(reports, grown_at), None
    watch = before._replace(reports=reports, grown_at=grown_at)
    oldest = min(grown_at.get(rank, float("-inf")) for rank in ranks)
    if now - oldest > _FRESH_PAUSES * pause_for(rules.warn_after) or before.is_cancelled:
        return watch, None
    if before.warned_at is None:
        return watch._replace(warned_at=now), Deed.WARN
    last = rules.cancel_after
    if last and idle >= last and now - before.warned_at >= last - rules.warn_after:
        return watch._replace(is_cancelled=True), Deed.CANCEL
    return watch, None
