"""A service on the controller that notices finished or requeued jobs and drained nodes.

It asks slurmctld, which knows nothing of it, so a dead endpoint delays nothing in Slurm.
"""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Json
from clustergen.host.agents import metrics, webhook
from clustergen.host.agents.metrics import Metric
from clustergen.host.core.programs import run
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.core.text_files import text_of
from clustergen.host.slurm import history_folder, scontrol
from clustergen.host.spec import settings

_SEEN = STATE / "watched.json"
_PAUSE_SECONDS = 10  # Slurm remembers a finished job for MinJobAge, 300 s by default
_ENDINGS = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
)
_COLUMNS = ("JobArrayID", "UserName", "State", "TimeUsed", "RestartCnt", "Name")
_A_MESSAGE, _MOST_WAITING = 40, 1000  # lines


class _WatchedJob(NamedTuple):
    id: str
    user: str
    state: str
    took: str
    restarts: str
    name: str

    def notice(self, what: str) -> str:
        return f'job {self.id} "{self.name[:80]}" of {self.user}: {what}'


def _jobs() -> list[_WatchedJob] | None:
    layout = ",".join(f"{column}:|" for column in _COLUMNS)
    done = run("squeue", "--all", "-h", "--states=all", "-O", layout)
    rows = re.findall(r"(?m)^(\d[^|]*)\|([^|]+)\|([A-Z_]+)\|([^|]+)\|(\d+)\|(.*)\|$", done.out)
    return list(map(_WatchedJob._make, rows)) if done.ok else None


def _finished(jobs: Sequence[_WatchedJob]) -> dict[str, str]:
    return {
        job.id: job.notice(f"{job.state.lower().replace('_', ' ')} after {job.took}")
        for job in jobs
        if job.state in _ENDINGS
    }


def _requeued(before: Mapping[str, str], jobs: Sequence[_WatchedJob]) -> list[str]:
    """A job that preemption requeues is pending again at once, and Slurm forgets the cause."""
    return [
        job.notice("preempted or otherwise requeued")
        for job in jobs
        if int(job.restarts) > int(before.get(job.id, 0))
    ]


def news(before: Json, jobs: Mapping[str, str], drained: Mapping[str, str]) -> list[str]:
    """Nodes with the same reason share a line."""
    grouped: dict[str, list[str]] = {}
    for node, reason in drained.items():
        if before["drained"].get(node) != reason:
            grouped.setdefault(f"out of service: {reason}", []).append(node)
    for node in (node for node in before["drained"] if node not in drained):
        grouped.setdefault("back in service", []).append(node)
    known = set(before["jobs"])
    lines = [f"{hostlist.fold(nodes)} {what}" for what, nodes in grouped.items()]
    return lines + [line for job, line in jobs.items() if job not in known]


def _round(notify: bool, seen: Json, record: Path | None = None) -> None:
    """Brings `seen` up to date. Its copy on the disk serves only the next start."""
    views, jobs = scontrol.nodes(), _jobs() if notify else []
    if views is None or jobs is None:
        return
    drained = {n: v.reason for n, v in views.items() if v.is_out}
    metrics.write(
        "nodes", (Metric("node_drained", {"node": n, "reason": r}, 1) for n, r in drained.items())
    )
    if not notify:
        return
    notes = history_folder.notes() if drained else {}
    drained = {n: history_folder.with_note(why, notes.get(n)) for n, why in drained.items()}
    finished, restarts = _finished(jobs), {j.id: j.restarts for j in jobs if j.restarts != "0"}
    # What happened before the first round is no news.
    before: Json = {"jobs": finished, "restarts": restarts, "drained": {}, "waiting": [], **seen}
    lines = news(before, finished, drained) + _requeued(before["restarts"], jobs)
    cluster = settings.read().cluster
    waiting = before["waiting"] + [f"{cluster}: {line}" for line in lines]
    address = (text_of(settings.WEBHOOK_FILE) or "").strip()
    while waiting and not (problem := webhook.post(address, waiting[:_A_MESSAGE])):
        del waiting[:_A_MESSAGE]
    if waiting:
        print(
            f"the webhook fails ({problem}); {len(waiting)} notices wait",
            file=sys.stderr,
            flush=True,
        )
    seen.update(jobs=list(finished), restarts=restarts, drained=drained)
    seen["waiting"] = waiting[-_MOST_WAITING:]
    try:
        write_json(record or _SEEN, seen)
    except OSError as problem:
        print(f"cannot write {record or _SEEN}: {problem.strerror}", file=sys.stderr, flush=True)


def _daemons(controllers: Sequence[str], has_database: bool) -> Iterator[Metric]:
    answers = [*scontrol.answering(60), *[False] * len(controllers)]
    for host, is_up in zip(controllers, answers):
        yield Metric("daemon_up", {"daemon": "slurmctld", "node": host}, int(is_up))
    if has_database:
        is_up = run("sacctmgr", "-nP", "show", "cluster", timeout=20).ok
        yield Metric("daemon_up", {"daemon": "slurmdbd", "node": ""}, int(is_up))
    for node, view in (scontrol.nodes() or {}).items() if any(answers) else ():
        if "NOT_RESPONDING" in view.flags:
            yield Metric("daemon_up", {"daemon": "slurmd", "node": node}, 0)


def serve(notify: bool, daemons: Json | None = None, shared: bool = False) -> Json:
    """`daemons` says which to watch. With `shared`, every controller has a watcher.

    Only that of the controller in charge speaks, and they share what has been said.
    """
    record = Path(settings.read().state_dir, "clustergen-watched.json") if shared else _SEEN
    seen = None
    while True:
        if daemons:
            metrics.write("daemons", _daemons(**daemons))
        if not shared or scontrol.is_in_charge():
            seen = (read_json(record) or {}) if seen is None else seen
            _round(notify, seen, record)
        else:
            seen = None
            metrics.write("nodes", ())
        time.sleep(_PAUSE_SECONDS)
