"""Backups of the database and of the controller, and the way back from them."""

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

from clustergen.findings import Json, Refused, error
from clustergen.host.core import atomic, state
from clustergen.host.core.programs import environment, output, run
from clustergen.host.services import metrics
from clustergen.host.services.metrics import Metric
from clustergen.host.slurm import daemons, saved_state, scontrol
from clustergen.host.spec import settings
from clustergen.host.system import receipts

STATE, DATABASE = "state", "database"
_ENDINGS = {STATE: "state.tar.gz", DATABASE: "database.sql.gz"}
_NAME = re.compile(r"(.+)-(\d{8}T\d{6}Z)(?:-(before-\w+))?\.(state\.tar|database\.sql)\.gz")
# Beside Slurm's state: the keys that the nodes have, and the record of applied models.
_KEY, _APPLIED = Path(settings.MUNGE_KEY), state.STATE / "applied"
_SLURMS_KEYS = (Path(settings.SLURM_KEY), Path(settings.JWT_KEY))
_HOURS = 12 * 3600


class Backup(NamedTuple):
    time: str
    label: str  # before-upgrade or before-restore; such a one stays for good
    kind: str
    file: str


def among(names: Sequence[str], cluster: str) -> list[Backup]:
    """Oldest first."""
    matches = (match for match in map(_NAME.fullmatch, names) if match and match[1] == cluster)
    return sorted(Backup(m[2], m[3] or "", m[4].partition(".")[0], m[0]) for m in matches)


def listing(folder: str) -> Json:
    return {"names": [path.name for path in Path(folder).glob("*.gz")]}


def _failure(message: str, path: Path, fix: str = "fix that, and try again") -> Refused:
    return Refused(error("backup-failed", f"{path}: {message}", fix))


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[Path]:
    """A backup has its name only once it is whole."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        _verify(draft, path.name)
        atomic.sync(draft)
        draft.replace(path)
        atomic.sync(path.parent)  # before an older one is removed
    except OSError as problem:
        raise _failure(problem.strerror or str(problem), path) from None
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


def _member(path: Path) -> str:
    return str(path.relative_to("/"))


def _archive(state_dir: str, path: Path) -> None:
    members = [_member(extra) for extra in (_KEY, *_SLURMS_KEYS, _APPLIED) if extra.exists()]
    members += [f"--exclude=./{saved_state.DRAFT}", "-C", state_dir, "."]
    with _writing(path) as draft:
        command = ("tar", "-czf", str(draft), "-C", "/", *members)
        # Status 1: slurmctld changed a file meanwhile. It replaces them whole, so try once more.
        done = run(*command, timeout=_HOURS)
        done = run(*command, timeout=_HOURS) if done.status == 1 else done
        if done.status not in (0, 1):
            raise OSError(done.complaint or f"tar ended with status {done.status}")


def _verify(path: Path, name: str) -> None:
    end = b""
    try:
        with gzip.open(path) as stream:
            while chunk := stream.read(2**20):
                end = (end + chunk)[-200:]
    except (OSError, EOFError, zlib.error) as problem:
        raise _failure(
            f"cannot be read whole: {problem}", path, "choose another with --at"
        ) from None
    if not end or (name.endswith(_ENDINGS[DATABASE]) and b"Dump completed" not in end):
        raise _failure("is cut short", path, "choose another with --at")


def _holds(site: settings.Settings, kinds: Sequence[str]) -> Iterator[str]:
    if site.database and daemons.is_active("mariadb"):
        exists = run("mariadb", "--execute", "SELECT 1", site.database)
        yield from [DATABASE] * ("Unknown database" not in exists.err)
    elif site.database and receipts.read("mariadb"):
        raise _failure("MariaDB is not running", Path(site.backup_dir), "start it")
    if STATE in kinds and saved_state.is_half_replaced(Path(site.state_dir)):
        fix = "run `clustergen restore` again"
        raise _failure("a restore was interrupted here", Path(site.state_dir), fix)
    if daemons.loaded("slurmctld") or Path(site.state_dir, "job_state").exists():
        yield STATE


def note_time(kind: str) -> None:
    now = Metric("backup_time_seconds", {"kind": kind}, int(time.time()))
    metrics.write(f"backup-{kind}", [now])


def make(label: str = "", kinds: Sequence[str] = (STATE, DATABASE)) -> Json:
    """Of what this host has. The files are root's alone: they hold the munge key."""
    site, now = settings.read(), time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    os.umask(0o077)
    folder, made = Path(site.backup_dir), []
    atomic.make_folders(folder)
    for draft in folder.glob(f".{site.cluster}-*.draft"):  # another host may still be writing one
        with contextlib.suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _HOURS:
                draft.unlink()
    for kind in (kind for kind in _holds(site, kinds) if kind in kinds):
        path = folder / f"{'-'.join(filter(None, (site.cluster, now, label)))}.{_ENDINGS[kind]}"
        if kind == DATABASE:
            _dump(site.database or "", path)
        else:
            _archive(site.state_dir, path)
        made.append(str(path))
        note_time(kind)
        found = among(listing(site.backup_dir)["names"], site.cluster)
        for old in [b for b in found if b.kind == kind and not b.label][: -site.backups_kept]:
            (folder / old.file).unlink()
    return {"changed": bool(made), "files": made}


def make_now(kinds: Sequence[str]) -> Json:
    if not settings.read().backup_dir:
        raise _failure("does not exist", Path(settings.PATH), "run `clustergen apply` first")
    return make(kinds=kinds)


def make_in_turn() -> Json:
    """For controllers that share their state: only the one in charge backs that up."""
    return make(kinds=(STATE, DATABASE) if scontrol.is_in_charge() else (DATABASE,))


def verify(path: str) -> Json:
    _verify(Path(path), path)
    return {}


def _extract(archive: str, folder: Path, *members: str) -> None:
    done = run("tar", "-xzf", archive, "-C", str(folder), "--anchored", *members, timeout=_HOURS)
    if not done.ok:
        raise OSError(done.complaint)


def _restore_key_and_records(archive: str) -> None:
    listed = output("tar", "-tzf", archive, timeout=_HOURS).splitlines()
    atomic.make_folders(state.STATE, 0o700)
    draft = state.STATE / saved_state.DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        for path in (path for path in (_KEY, *_SLURMS_KEYS) if _member(path) in listed):
            _extract(archive, draft, _member(path))
            key = draft / _member(path)
            owner = (key.stat().st_uid, key.stat().st_gid)
            atomic.make_folders(path.parent)
            atomic.write(path, key.read_bytes(), 0o600, owner)
        if f"{_member(_APPLIED)}/" in listed and not _APPLIED.exists():
            _extract(archive, draft, _member(_APPLIED))
            atomic.sync_tree(draft)
            (draft / _member(_APPLIED)).rename(_APPLIED)
            atomic.sync(_APPLIED.parent)
    finally:
        shutil.rmtree(draft)


def restore_state(path: str) -> Json:
    """slurmctld is stopped on every controller."""
    folder = Path(settings.read().state_dir)
    is_whole = folder.exists() and not saved_state.is_half_replaced(folder)
    make("before-restore", [STATE] if is_whole else [])
    try:
        with saved_state.replacing(folder) as draft:
            _extract(path, draft, "./")
            _restore_key_and_records(path)
    except OSError as problem:
        fix = "fix that, and run `clustergen restore` again"
        raise _failure(f"{path} could not be restored: {problem}", folder, fix) from None
    return {"changed": True}


def restore_database(path: str) -> Json:
    run("systemctl", "stop", "slurmdbd", timeout=300)
    make("before-restore", [DATABASE])
    done = run("sh", "-c", 'gzip -dc "$1" | mariadb', "sh", path, timeout=_HOURS)
    if not done.ok:
        raise _failure(f"MariaDB refused it: {done.complaint}", Path(path))
    return {"changed": True}
