"""Written is not loaded: what each daemon has read, and whether it answers.

Ansible's handlers die with an interrupted run. A record on the host does not.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from clustergen.findings import Refused, error
from clustergen.node import scontrol
from clustergen.node.programs import Result, run
from clustergen.node.receipts import STATE, file_digest, write_json

_WAIT_SECONDS = 120

_QUESTIONS: dict[str, Callable[[], Result]] = {
    "munge": lambda: run("unmunge", stdin=run("munge", "--no-input", timeout=5).out, timeout=5),
    "mariadb": lambda: run("mariadb", "--execute", "SELECT 1", timeout=10),
    "slurmdbd": lambda: run("sacctmgr", "-nP", "show", "cluster", timeout=10),
    "slurmctld": lambda: run("scontrol", "show", "partition", timeout=10),
    "slurmd": lambda: run("scontrol", "show", "slurmd", timeout=10),
}


def _record(unit: str) -> Path:
    return STATE / "loaded" / f"{unit}.json"


def loaded(unit: str) -> dict[str, str | None] | None:
    try:
        digests: dict[str, str | None] = json.loads(_record(unit).read_text())
    except (OSError, ValueError):
        return None
    return digests


def _written(files: Sequence[str]) -> dict[str, str | None]:
    return {path: file_digest(path) for path in files}


def is_active(unit: str) -> bool:
    return run("systemctl", "is-active", "--quiet", unit).ok


def is_stale(unit: str, files: Sequence[str]) -> bool:
    return is_active(unit) and loaded(unit) != _written(files)


def last_words(unit: str) -> str:
    journal = run("journalctl", "--unit", unit, "--lines=200", "--output=cat", "--no-pager").out
    lines = journal.splitlines()
    lines += run("tail", "-n", "50", f"/var/log/slurm/{unit}.log").out.splitlines()
    grave = [line for line in lines if "error" in line.lower() or "fatal" in line.lower()]
    return "\n".join(f"    {line}" for line in list(dict.fromkeys(grave or lines))[-8:])


def await_answer(unit: str, files: Sequence[str]) -> None:
    """Waits until the daemon answers a real request, then records the files as loaded."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        state = run("systemctl", "is-active", unit).out.strip()
        answer = _QUESTIONS[unit]() if state == "active" else Result(1, "", f"its unit is {state}")
        if answer.ok:
            write_json(_record(unit), _written(files))
            return
        if state in ("failed", "inactive") or time.monotonic() > deadline:
            message = f"{unit} does not answer: {answer.complaint}\n{last_words(unit)}"
            raise Refused(error("daemon-down", message, f"see `journalctl -u {unit}` on the host"))
        time.sleep(0.3)


def await_nodes(names: Sequence[str]) -> None:
    """Waits until each node has registered with this controller."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        views = scontrol.nodes() or {}
        late = [
            n for n in names if n not in views or views[n].flags & {"UNKNOWN", "NOT_RESPONDING"}
        ]
        if not late:
            return
        if time.monotonic() > deadline:
            fix = "see `journalctl -u slurmd` there, and open ports 6817 and 6818 between the hosts"
            raise Refused(
                error("node-unavailable", "not registered with slurmctld", fix, nodes=late)
            )
        time.sleep(0.5)


def guard(digests: dict[str, str]) -> None:
    """Refuses to let a live controller's files change while there are jobs to lose."""
    before = loaded("slurmctld") or _written(list(digests))
    changing = [path for path, digest in digests.items() if before.get(path) not in (None, digest)]
    if not changing or not Path("/etc/slurm/slurm.conf").exists():
        return
    fix = "wait until the queue is empty, or accept the risk to them with --accept-job-loss "
    fix += "(under ansible-playbook: -e clustergen_accept_job_loss=true)"
    jobs = run("squeue", "--all", "--noheader", "--format=%i", timeout=30)
    if jobs.ok and jobs.out.split():
        listed = ", ".join(jobs.out.split()[:20])
        message = f"{' and '.join(changing)} would change under jobs {listed}"
        raise Refused(error("jobs-at-risk", message, fix))
    if not jobs.ok and loaded("slurmctld"):
        message = f"{' and '.join(changing)} would change, and slurmctld cannot say what jobs exist"
        raise Refused(error("jobs-at-risk", message, fix))
