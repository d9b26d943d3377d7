"""Starts MariaDB, slurmdbd and slurmctld in the sandbox, and steps slurmctld's clock."""

import mmap
import os
import re
import struct
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from clustergen.findings import Refused
from clustergen.host.core.programs import output, run
from clustergen.host.slurm import accounts, sacctmgr
from clustergen.host.spec.associations import Associations, Kind
from clustergen.host.spec.terms import BUDGET, UNDER_BUDGET
from clustergen.replay.inside.run import Request

LIBRARY, CLOCK = "/tmp/clock.so", "/run/replay-clock"
_STATE = Path("/var/state")
LEAD_SECONDS = 600  # for slurmctld to start the jobs that are running when the replay begins
_FIRST_UID = 10_000
_START_SECONDS = 120
_DATABASE = (
    "--no-defaults", "--user=root", "--datadir=/var/mysql", "--innodb-log-file-size=4M",
    "--innodb-buffer-pool-size=8M", "--innodb-log-buffer-size=2M", "--key-buffer-size=64K",
    "--aria-pagecache-buffer-size=1M", "--innodb-use-native-aio=0", "--innodb-undo-tablespaces=0",
    "--innodb-doublewrite=0", "--innodb-stats-persistent=0", "--skip-grant-tables",
    "--innodb-snapshot-isolation=0", "--skip-networking", "--socket=/run/mysqld/mysqld.sock",
)  # fmt: skip
_SLURMDBD_CONF = """
AuthType=auth/none
DbdHost=localhost
SlurmUser=root
StorageType=accounting_storage/mysql
StorageUser=root
PidFile=/run/slurmdbd.pid
"""


class Daemon:
    def __init__(self, *command: str, **variables: str) -> None:
        self.name, self.log = command[0], Path(f"/tmp/{command[0]}.log")
        environment = {**os.environ, "LD_PRELOAD": LIBRARY, **variables}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
            )
        self.threads: dict[str, int] = {}

    def failure(self, what: str) -> Refused:
        lines = self.log.read_text(errors="replace").splitlines()
        said = [line for line in lines if re.search("(?i)fatal|error", line)] or lines
        message = f"{self.name} {what}:" + "".join(f"\n    {line}" for line in said[-6:])
        return Refused.of(
            "replay-failed", message, "take the setting that it names out of the model"
        )

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self.failure("did not start")
            time.sleep(0.03)

    def _is_asleep(self) -> bool:
        """No thread ran while they were looked at, or the process would have used CPU time."""
        pid = self.process.pid
        its_clock = (~pid << 3) | 2  # as clock_getcpuclockid gives it
        used, names = time.clock_gettime_ns(its_clock), os.listdir(f"/proc/{pid}/task")  # noqa: PTH208
        for gone in self.threads.keys() - set(names):
            os.close(self.threads.pop(gone))
        try:
            for name in names:
                if name not in self.threads:
                    self.threads[name] = os.open(f"/proc/{pid}/task/{name}/stat", os.O_RDONLY)
                if b") S " not in os.pread(self.threads[name], 64, 0):
                    return False
        except OSError:  # a thread has ended
            return False
        return used == time.clock_gettime_ns(its_clock)

    def come_to_rest(self) -> None:
        pause = 0.00002
        while self.process.poll() is None:
            if self._is_asleep():
                return
            time.sleep(pause)
            pause = min(pause * 1.5, 0.002)
        raise self.failure("has stopped")


def add_users(request: Request, named: Iterable[str]) -> dict[str, int]:
    """Returns their UIDs. A name that no passwd file could hold is left out, and so is refused."""
    names = [name for name in dict.fromkeys(named) if re.fullmatch(r"[^\s:,]+", name)]
    uids = {name: 0 if name == "root" else uid for uid, name in enumerate(names, _FIRST_UID)}
    users = {"root": 0, **uids}.items()
    Path("/etc/passwd").write_text("".join(f"{n}:x:{uid}:{uid}::/:/bin/sh\n" for n, uid in users))
    groups = enumerate(request.groups.items(), _FIRST_UID + len(names))
    lines = (f"{name}:x:{gid}:{','.join(members)}\n" for gid, (name, members) in groups)
    Path("/etc/group").write_text("root:x:0:\n" + "".join(lines))
    return uids


def _without_budgets(declared: Associations) -> Associations:
    """The run keeps those itself, as the database has no job by which to count them."""
    entries = [
        entry._replace(
            values={k: v for k, v in entry.values.items() if k not in (BUDGET, UNDER_BUDGET)}
        )
        for entry in declared.entries
    ]
    return declared._replace(entries=entries)


def _text(text: str) -> bytes:
    return struct.pack(">I", len(text) + 1) + text.encode() + b"\0"


class Cluster:
    """The clock is the same for this process, whose library clock.c has opened it already."""

    def __init__(self, request: Request) -> None:
        self.request = request
        with Path(CLOCK).open("r+b") as file:
            self.clock = mmap.mmap(file.fileno(), 16)
        self.set_time(request.start - LEAD_SECONDS - request.phase)
        for name, text in request.files.items():
            Path("/etc/slurm", name).write_text(text, errors="surrogateescape")
        self.associations = (
            Associations.from_json(stated) if (stated := request.associations) else None
        )
        entries = self.associations.entries if self.associations else ()
        members = (entry.name for entry in entries if entry.kind == Kind.USER)
        self.uids = add_users(request, (*members, *(job.user for job in request.jobs)))
        _STATE.mkdir()
        self.slurmdbd = self._start_accounting(self.associations) if self.associations else None
        for name in ("requests", "answers"):
            os.mkfifo(f"/run/replay-{name}")
        self.requests, self.answers = (
            os.open(f"/run/replay-{name}", os.O_RDWR) for name in ("requests", "answers")
        )
        self.slurmctld = self._start_slurmctld(REPLAY_CLOCK=CLOCK, REPLAY_STEPPED="1")
        self.slurmctld.come_to_rest()
        if request.down:
            nodes = f"nodename={','.join(request.down)}"
            output("scontrol", "update", nodes, "state=drain", "reason=down")

    def _start_slurmctld(self, **variables: str) -> Daemon:
        daemon = Daemon("slurmctld-wlm", "-D", **variables)
        daemon.wait_until(lambda: b"Running as primary" in daemon.log.read_bytes())
        daemon.wait_until(lambda: run("scontrol", "show", "partition", timeout=5).ok)
        return daemon

    def _start_accounting(self, declared: Associations) -> Daemon:
        for folder in ("/var/mysql", "/run/mysqld"):
            Path(folder).mkdir()
        # With MariaDB's client library 3.4.10, slurmdbd fails if it has to create its database.
        tables = Path("/usr/share/mariadb/mariadb_system_tables.sql").read_text()
        script = f"CREATE DATABASE slurm_acct_db;\nCREATE DATABASE mysql;\nUSE mysql;\n{tables}"
        run("mariadbd", *_DATABASE, "--bootstrap", stdin=script)
        Daemon("mariadbd", *_DATABASE).wait_until(Path("/run/mysqld/mysqld.sock").exists)
        Path("/etc/slurm/slurmdbd.conf").write_text(_SLURMDBD_CONF)
        Path("/etc/slurm/slurmdbd.conf").chmod(0o600)
        slurmdbd = Daemon("slurmdbd", "-D")
        slurmdbd.wait_until(lambda: b"started" in slurmdbd.log.read_bytes())
        slurmdbd.wait_until(lambda: run("sacctmgr", "-i", "add", "cluster", declared.cluster).ok)
        # A first slurmctld tells the database of the GPUs, and shows how it writes its state.
        first = self._start_slurmctld()
        first.process.terminate()
        first.process.wait()
        accounts.converge(_without_budgets(declared), early=True, dry_run=False)
        self._seed_usage()
        return slurmdbd

    def _seed_usage(self) -> None:
        """sacctmgr can only set an association's use to zero, so the state file is written."""
        header = (_STATE / "assoc_usage").read_bytes()[:10]
        for path in _STATE.iterdir():
            if path.is_file():
                path.unlink()
        rows = sacctmgr.show("assoc", ("ID", "User", "Account"))
        ids = {(row["User"], row["Account"]): int(row["ID"]) for row in rows}
        records = (
            struct.pack(">I", ids[user, account]) + _text(f"{used:f}") + _text("1=0") + bytes(4)
            for user, account, used in self.request.usage
            if (user, account) in ids
        )
        (_STATE / "assoc_usage").write_bytes(header + b"".join(records))

    def set_time(self, moment: int) -> None:
        self.clock[:] = struct.pack("ll", moment, 0)

    def come_to_rest(self) -> None:
        if self.slurmdbd:
            self.slurmdbd.come_to_rest()
        self.slurmctld.come_to_rest()

    def _tell_the_helper(self, request: bytes) -> bool:
        """That is the thread which clock.c adds to slurmctld."""
        os.write(self.requests, request)
        return os.read(self.answers, 1) != b"\0"

    def _ask(self, request: bytes) -> bool:
        while not self._tell_the_helper(b"m"):  # is the main thread between two of its rounds?
            self.slurmctld.come_to_rest()
            time.sleep(0.0001)
        self.slurmctld.come_to_rest()
        return self._tell_the_helper(request)

    def note_the_end_of_jobs(self) -> None:
        self._ask(b"q" if self.request.defers else b"s")

    def wake_the_due(self, with_backfill: bool = True) -> None:
        """Such as the scheduler, backfill and the decay of past use, one after another."""
        while self._ask(b"b" if with_backfill else b"w"):
            pass
