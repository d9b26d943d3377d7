"""Summaries on their way to the accounting record. They wait on disk while slurmdbd is away.

A job's nodes take turns by rank. Each adds its part to what is there, and looks again later,
because Slurm has no way to change a comment only if nobody else has.
"""

from __future__ import annotations

import contextlib
import json
import sys
import time
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core.programs import run
from clustergen.host.core.state import STATE, write_json
from clustergen.host.slurm.allocations import Allocation
from clustergen.host.spec import settings
from clustergen.host.spec.job_summary import Summary, comment_with, summaries_in

_HOME = STATE / "summaries"
_TURN_SECONDS = 1
_SETTLE_SECONDS = 60  # by then, a part that is missing will not come
_DISK_SECONDS = 60  # between two tries on a disk that takes no write
_GIVE_UP_SECONDS = 7 * 86400
# As the job's user. It follows no last link, creates nothing, and waits for no pipe.
_APPEND = """\
import os, stat, sys
file = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOFOLLOW)
if stat.S_ISREG(os.fstat(file).st_mode):
    os.write(file, sys.stdin.buffer.read())
"""


def post(allocation: Allocation, summary: Summary) -> None:
    entry = {**allocation._asdict(), "summary": str(summary), "ended": time.time()}
    entry["due"] = entry["ended"] + _TURN_SECONDS * allocation.rank
    write_json(_HOME / f"{allocation.job}-{allocation.start}.json", entry)


def _stored(job: str) -> str | None:
    """The comment of its newest record; None while there is none, or no answer."""
    done = run("sacct", "-XnP", "--jobs", job, "--format=JobIDRaw,SystemComment", timeout=30)
    rows = (line.partition("|") for line in done.out.splitlines())
    return next((comment for number, _, comment in rows if number == job), None)


def _merge(entry: Json, own: Summary) -> Summary | None:
    """The job's summary with this node's part in it, once that is stored."""
    comment = _stored(entry["job"])
    if comment is None:
        return None
    stored = summaries_in(comment).get(own.start)
    if stored and stored.nodes & own.nodes:
        return stored
    whole = stored.plus(own) if stored else own
    change = f"SystemComment={comment_with(comment, whole)}"
    command = ("sacctmgr", "-i", "modify", "job", "where", f"jobid={entry['job']}", "set", change)
    return whole if run(*command, timeout=30).ok else None


def _end_output(entry: Json, summary: Summary) -> None:
    heard = bin(summary.nodes).count("1")
    partial = f" (on {heard} of {entry['size']} nodes)" if heard < entry["size"] else ""
    line = f"\nGPU use of job {entry['job']}{partial}: {summary.in_words()}\n"
    if entry["output"] and settings.read().summary_in_output:
        command = (sys.executable, "-IS", "-c", _APPEND, entry["output"])
        run(*command, stdin=line, user=entry["user"], timeout=20)


def _deliver(path: Path) -> None:
    entry = json.loads(path.read_text())
    if time.time() < entry["due"]:
        return
    (own,) = summaries_in(entry["summary"]).values()
    whole, age = _merge(entry, own), time.time() - entry["ended"]
    settled = age > _SETTLE_SECONDS + _TURN_SECONDS * entry["size"]
    complete = whole is not None and whole.nodes == 2 ** entry["size"] - 1
    if (complete or settled) and entry["output"]:
        write_json(path, {**entry, "output": None})  # first, so that no retry adds the line again
        _end_output(entry, whole or own)
        entry["output"] = None
    if complete or (whole and settled) or age > _GIVE_UP_SECONDS:
        path.unlink()
    else:
        pause = min(max(age / 2, 2 + _TURN_SECONDS * entry["size"]), 600)
        write_json(path, {**entry, "due": time.time() + pause})


def _complain(path: Path, problem: Exception) -> None:
    with contextlib.suppress(OSError):
        print(f"cannot deliver {path}: {problem!r}", file=sys.stderr, flush=True)


def deliver_all() -> bool:
    """A damaged entry is set aside. Returns False if the disk failed; the entry then stays."""
    disk_works = True
    for path in sorted(_HOME.glob("*.json")):
        try:
            _deliver(path)
        except OSError as problem:
            _complain(path, problem)
            disk_works = False
        except (ValueError, KeyError, TypeError) as problem:
            _complain(path, problem)
            with contextlib.suppress(OSError):
                path.replace(path.with_suffix(".failed"))
    return disk_works


def deliver_for_ever() -> None:
    while True:
        time.sleep(1 if deliver_all() else _DISK_SECONDS)
