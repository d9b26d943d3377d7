"""Backups of the database and of the controller."""

from __future__ import annotations

import contextlib
import gzip
import os
import re
import shutil
import subprocess
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Json, Refused, Word
from clustergen.host.agents import metrics
from clustergen.host.agents.metrics import Metric
from clustergen.host.core import apply_lock, atomic, state
from clustergen.host.core.programs import environment, run
from clustergen.host.slurm import account_removal, daemons, saved_state, scontrol
from clustergen.host.spec import settings
from clustergen.host.spec.finding_codes import state_not_saved
from clustergen.host.system import receipts


class BackupKind(Word):
    STATE = "state"
    DATABASE = "database"


_ENDINGS = {BackupKind.STATE: "state.tar.gz", BackupKind.DATABASE: "database.sql.gz"}
_NAME = re.compile(r"(.+)-(\d{8}T\d{6}Z)(?:-(before-\w+))?\.(state\.tar|database\.sql)\.gz")
# Beside Slurm's state: the keys that the nodes have, and the records of what was applied.
RECORDS = (state.STATE / "applied", account_removal.RECORD)
HOURS = 12 * 3600
STAMP = "%Y%m%dT%H%M%SZ"
UNIT = "clustergen-backup.service"


class Backup(NamedTuple):
    time: str
    label: str  # before-upgrade, before-restore or before-change; such a one stays for good
    kind: BackupKind
    file: str


def among(names: Sequence[str], cluster: str) -> list[Backup]:
    """Oldest first."""
    matches = (match for match in map(_NAME.fullmatch, names) if match and match[1] == cluster)
    return sorted(
        Backup(m[2], m[3] or "", BackupKind(m[4].partition(".")[0]), m[0]) for m in matches
    )


def listing(folder: str) -> list[str]:
    return [path.name for path in Path(folder).glob("*.gz")]


def hold_of(path: Path) -> Path:
    """While this file is fresh, the backup is not pruned."""
    return path.with_name(f".{path.name}.restoring")


def alone() -> contextlib.AbstractContextManager[None]:
    """A scheduled backup must not read what a restore is replacing."""
    return apply_lock.alone("backup")


def failure(message: str, path: Path, fix: str = "fix that, and try again") -> Refused:
    return Refused.of("backup-failed", f"{path}: {message}", fix)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[Path]:
    """A backup has its name only once it is whole."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        verify(draft, path.name)
        atomic.sync(draft)
        draft.replace(path)
        atomic.sync(path.parent)  # before an older one is removed
    except OSError as problem:
        raise failure(problem.strerror or str(problem), path) from None
    finally:
        draft.unlink(missing_ok=True)


def _dump(database: str, path: Path) -> None:
    command = ["mariadb-dump", "--single-transaction", "--routines", "--add-drop-database"]
    command += ["--databases", database]
    with _writing(path) as draft, gzip.open(draft, "wb", compresslevel=3) as sink:
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as dump:
            assert dump.stdout
            shutil.copyfileobj(dump.stdout, sink)
        if dump.returncode:
            raise OSError(f"mariadb-dump ended with status {dump.returncode}")


def member(path: Path) -> str:
    return str(path.relative_to("/"))


def _archive(state_dir: str, path: Path) -> None:
    if daemons.is_active("slurmctld"):
        saved_state.await_saving(Path(state_dir))
    extras = (*map(Path, settings.KEYS.values()), *RECORDS)
    members = [member(extra) for extra in extras if extra.exists()]
    members += [f"--exclude=./{name}*" for name in (saved_state.DRAFT, saved_state.HANDOVER)]
    members += ["-C", state_dir, "."]
    with _writing(path) as draft:
        command = ("tar", "-czf", str(draft), "-C", "/", *members)
        # Status 1: slurmctld changed a file meanwhile. It replaces them whole, so try once more.
        done = run(*command, timeout=HOURS)
        done = run(*command, timeout=HOURS) if done.status == 1 else done
        if done.status not in (0, 1):
            raise OSError(done.complaint or f"tar ended with status {done.status}")


def verify(path: Path, name: str) -> None:
    end = b""
    try:
        with gzip.open(path) as stream:
            while chunk := stream.read(2**20):
                end = (end + chunk)[-200:]
    except (OSError, EOFError, zlib.error) as problem:
        raise failure(
            f"cannot be read whole: {problem}", path, "choose another with --at"
        ) from None
    if not end or (name.endswith(_ENDINGS[BackupKind.DATABASE]) and b"Dump completed" not in end):
        raise failure("is cut short", path, "choose another with --at")


def _holds(site: settings.Settings, kinds: Sequence[str], label: str) -> Iterator[BackupKind]:
    """What is not whole or not current is refused: it would pass for the newest backup."""
    state_dir, again = Path(site.state_dir), "run `clustergen restore` again"
    if BackupKind.DATABASE in kinds and site.database:
        if Path(settings.UNFINISHED_RESTORE).exists():
            raise failure("a restore of the database was interrupted", Path(site.backup_dir), again)
        if daemons.is_active("mariadb"):
            exists = run("mariadb", "--execute", "SELECT 1", site.database)
            if "Unknown database" not in exists.err:
                yield BackupKind.DATABASE
        elif receipts.read("mariadb"):
            raise failure("MariaDB is not running", Path(site.backup_dir), "start it")
    if BackupKind.STATE in kinds and saved_state.is_half_replaced(state_dir):
        raise failure("a restore was interrupted here", state_dir, again)
    if BackupKind.STATE in kinds and (
        daemons.loaded("slurmctld") or (state_dir / "job_state").exists()
    ):
        if label != "before-restore" and (cause := saved_state.lack_of_room(state_dir)):
            raise Refused(state_not_saved(cause))
        yield BackupKind.STATE


def _is_fresh(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime < HOURS
    except FileNotFoundError:
        return False


def _prune(site: settings.Settings, kind: str) -> None:
    found = among(listing(site.backup_dir), site.cluster)
    for old in [b for b in found if b.kind == kind and not b.label][: -site.backups_kept]:
        path = Path(site.backup_dir, old.file)
        if not _is_fresh(hold_of(path)):
            path.unlink()
            hold_of(path).unlink(missing_ok=True)


def note_time(kind: str) -> None:
    now = Metric("backup_time_seconds", {"kind": kind}, int(time.time()))
    metrics.write(f"backup-{kind}", [now])


def _start(site: settings.Settings) -> Path:
    """The files are root's alone: they hold the munge key."""
    os.umask(0o077)
    folder = Path(site.backup_dir)
    atomic.make_folders(folder)
    for draft in folder.glob(f".{site.cluster}-*.draft"):  # another host may still be writing one
        if not _is_fresh(draft):
            draft.unlink(missing_ok=True)
    return folder


def _name(site: settings.Settings, now: float, label: str, kind: BackupKind) -> str:
    stamp = time.strftime(STAMP, time.gmtime(now))
    return f"{'-'.join(filter(None, (site.cluster, stamp, label)))}.{_ENDINGS[kind]}"


def make(label: str = "", kinds: Sequence[str] = (BackupKind.STATE, BackupKind.DATABASE)) -> Json:
    """Of what this host has. A backup with a label takes no other's place."""
    site, made = settings.read(), []
    folder = _start(site)
    with alone():
        now = time.time()
        for kind in _holds(site, kinds, label):
            path = folder / _name(site, now, label, kind)
            if kind == BackupKind.DATABASE:
                _dump(site.database or "", path)
            else:
                _archive(site.state_dir, path)
            made.append(str(path))
            note_time(kind)
            if not label:
                _prune(site, kind)
    return {"changed": bool(made), "files": made}


def save_database(cluster: str, database: str, folder: str) -> None:
    """Before a change that loses records. The host may not have clustergen's settings yet."""
    site = settings.read()._replace(backup_dir=folder, cluster=cluster)
    path = _start(site) / _name(site, time.time(), "before-change", BackupKind.DATABASE)
    with alone():
        _dump(database, path)


def make_now(kinds: Sequence[BackupKind]) -> list[str]:
    if not settings.read().backup_dir:
        raise failure("does not exist", Path(settings.PATH), "run `clustergen apply` first")
    made: list[str] = make(kinds=kinds)["files"]
    run("systemctl", "reset-failed", UNIT)  # the last scheduled backup no longer matters
    return made


def make_in_turn() -> Json:
    """For controllers that share their state: only the one in charge backs that up."""
    return make(
        kinds=(BackupKind.STATE, BackupKind.DATABASE)
        if scontrol.is_in_charge()
        else (BackupKind.DATABASE,)
    )
