"""Carries out runs, each in namespaces of its own that have nothing but loopback."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from clustergen.findings import Finding, Refused
from clustergen.replay.inside.run import Fate, Outcome, Request
from clustergen.sysroot import bootstrap
from clustergen.sysroot.cache import CACHE, cached
from clustergen.sysroot.systems import SYSTEMS

# Only from Slurm 25.05 can a node do without slurmd, and this is the first Debian that has that.
_SYSTEM = SYSTEMS["debian-testing"]
_PACKAGES = (
    "base-files", "dash", "coreutils", "iproute2", "python3", "gcc", "libc6-dev", "libslurm-dev",
    "slurmctld", "slurmdbd", "slurm-client", "mariadb-server-core",
)  # fmt: skip
_ISOLATED = ("setpriv", "--pdeathsig=KILL", "unshare", "--map-root-user", "-mnupif", "--kill-child")
_PACKAGE = Path(__file__).parent.parent
_BYTES_FOR_A_RUN = 400 * 2**20


def _require_namespaces() -> None:
    if sys.platform != "linux" or not (shutil.which("unshare") and shutil.which("setpriv")):
        message = "a replay needs Linux, with unshare and setpriv"
        raise Refused.of("replay-unavailable", message, "run it on such a machine, with --jobs")
    tried = subprocess.run(
        [*_ISOLATED, "--mount-proc", "true"], capture_output=True, text=True, check=False
    )
    if tried.returncode:
        message = f"this machine lets you make no user namespace: {tried.stderr.strip()}"
        raise Refused.of("replay-unavailable", message, "run the command as root")


def root(say: Callable[[str], None]) -> Path:
    def build(draft: Path) -> None:
        bootstrap.require(_SYSTEM)
        say(f"unpacking Slurm and MariaDB from {_SYSTEM.title}, which are then kept in {CACHE}")
        bootstrap.unpack(_SYSTEM, _PACKAGES, draft)

    _require_namespaces()
    return cached("replay", _PACKAGES, build)


def release_in(root: Path) -> str:
    header = (root / "usr/include/slurm/slurm_version.h").read_text()
    number = int(re.findall(r"define SLURM_VERSION_NUMBER (0x\w+)", header)[0], 16)
    return f"{number >> 16}.{number >> 8 & 0xFF:02}"


def _at_once() -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(min(len(os.sched_getaffinity(0)), memory // 2 // _BYTES_FOR_A_RUN), 1)


class _Runs:
    def __init__(self, root: Path, count: int, progress: Callable[[int, int], None]) -> None:
        self.root, self.percents, self.progress = root, [0] * count, progress
        self.processes: list[subprocess.Popen[str]] = []
        self.is_stopped = False

    def _note(self, index: int, percent: int) -> None:
        self.percents[index] = percent
        self.progress(sum(self.percents) // len(self.percents), 100)

    def run(self, index: int, request: Callable[[], Request]) -> Outcome:
        command = [
            *_ISOLATED,
            "sh",
            f"{_PACKAGE}/replay/inside/enter.sh",
            str(self.root),
            str(_PACKAGE),
        ]
        with tempfile.TemporaryFile("w+") as asked, tempfile.TemporaryFile("w+") as said:
            json.dump(request(), asked)
            asked.seek(0)
            with subprocess.Popen(
                command,
                stdin=asked,
                stdout=subprocess.PIPE,
                stderr=said,
                text=True,
                process_group=0,
            ) as process:
                self.processes.append(process)
                if self.is_stopped:
                    process.kill()
                for line in map(json.loads, process.stdout or ()):
                    if "findings" in line:
                        raise Refused(*map(Finding.from_json, line["findings"]))
                    self._note(index, line.get("percent", 100))
                    if "outcome" in line:
                        fates, ended, budgets = line["outcome"]
                        return Outcome([Fate(*fate) for fate in fates], ended, budgets)
            said.seek(0)
            lines = "".join(f"\n    {line}" for line in said.read().splitlines()[-8:])
        fix = f"fix that cause; if {self.root} is damaged, delete it"
        raise Refused.of("replay-failed", f"a run has failed:{lines}", fix)

    def stop(self) -> None:
        self.is_stopped = True
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                process.kill()


def run_all(
    root: Path, requests: Sequence[Callable[[], Request]], progress: Callable[[int, int], None]
) -> list[Outcome]:
    """Each request is made only when its turn comes, as it can be large."""
    runs = _Runs(root, len(requests), progress)
    with ThreadPoolExecutor(_at_once()) as pool:
        futures = [pool.submit(runs.run, index, one) for index, one in enumerate(requests)]
        try:
            for future in as_completed(futures):
                future.result()
        except BaseException:
            runs.stop()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]
