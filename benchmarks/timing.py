"""Times whole commands, as an admin waits for them."""

import os
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CLUSTERGEN = (sys.executable, "-m", "clustergen")
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["LC_ALL"] = "C.UTF-8"
# ssh starts the lab's proxy with it, and bash may read ~/.bashrc for each connection.
ENVIRONMENT["SHELL"] = "/bin/sh"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def once(*command, cwd=None) -> Cost:
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(
        list(map(str, command)), cwd=cwd, env=ENVIRONMENT, stdin=quiet, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def peak_of(*command) -> Cost:
    """Through a small process, as a child starts with the peak memory of the one that forks it."""
    script = "import sys; from benchmarks.timing import once; print(*once(*sys.argv[1:]))"
    printed = subprocess.check_output([sys.executable, "-c", script, *map(str, command)])
    return Cost(*map(float, printed.split()))


def _of_all_processes(pid) -> float:
    """Megabytes of a process and its descendants. A page that several share counts once."""
    try:
        own = re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for task in tasks for child in task.read_text().split()]
    except OSError:
        return 0
    return (int(own[1]) / 1024 if own else 0) + sum(map(_of_all_processes, children))


def with_children(*command, status=0) -> Cost:
    """Under Linux's default limit of open files. The memory is sampled twice a second."""
    start, quiet, peak = time.perf_counter(), subprocess.DEVNULL, 0
    said = tempfile.TemporaryFile("w+")  # noqa: SIM115
    limited = ["prlimit", "--nofile=1024", *map(str, command)]
    with subprocess.Popen(
        limited, env=ENVIRONMENT, stdin=quiet, stdout=said, stderr=quiet
    ) as process:
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.5)[0]:
            peak = max(peak, _of_all_processes(process.pid))
        os.close(ended)
    if process.returncode != status:
        said.seek(0)
        sys.exit(f"failed: {' '.join(limited)}\n{said.read()[:2000]}")
    return Cost(time.perf_counter() - start, peak)


def medians(*trials, runs=7) -> list[Cost]:
    """The trials take turns, after one turn that warms caches and is not counted."""
    turns = [[trial() for trial in trials] for _ in range(runs + 1)][1:]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*turns, strict=True)
    ]


def row(what, measured, against, baseline, target, unit="s"):
    ratio = measured / baseline
    verdict = "met" if ratio <= target else "MISSED"
    cells = (
        what,
        f"{measured:.3g} {unit}",
        against,
        f"{baseline:.3g} {unit}",
        f"{ratio:.2f}",
        target,
        verdict,
    )
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
