"""The way back from a backup. It brings back no key that was replaced, and no job that has run."""

from __future__ import annotations

import contextlib
import gzip
import re
import shutil
import subprocess
import tempfile
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.agents import backups
from clustergen.host.agents.backups import HOURS, BackupKind, failure, member
from clustergen.host.core import apply_lock, atomic, state
from clustergen.host.core.programs import environment, output, run
from clustergen.host.slurm import (
    account_removal,
    doubtful_jobs,
    ended_jobs,
    history_folder,
    saved_state,
)
from clustergen.host.spec import settings
from clustergen.host.system import receipts

_RAN = state.STATE / "jobs-that-ran.json"
_RECORDS_LOST_AT = state.STATE / "records-lost-at.json"
# Where the controller's state is lost, nothing says how many jobs came after the backup.
_SKIPPED_JOB_IDS = 1_000_000
_SCRIPTS = "hash.[0-9]/job.*"
_TIME = "%Y-%m-%dT%H:%M:%S"


def verify(path: str, dry_run: bool = False) -> Json:
    """A backup that is about to be restored is kept from a scheduled backup's pruning."""
    backups.verify(Path(path), path)
    if not dry_run:
        backups.hold_of(Path(path)).touch()
    return {"changed": False}


def _extract(archive: str, folder: Path, *members: str) -> None:
    done = run("tar", "-xzf", archive, "-C", str(folder), "--anchored", *members, timeout=HOURS)
    if not done.ok:
        raise OSError(done.complaint)


def is_current(name: str, digest: str | None, in_use: Sequence[str]) -> bool:
    """`in_use` are the hosts' keys, as name:digest. With none, the backup's is all there is."""
    return f"{name}:{digest}" in in_use or not any(key.startswith(f"{name}:") for key in in_use)


def _restore_keys_and_records(archive: str, keys_in_use: Sequence[str]) -> None:
    listed = {
        name.rstrip("/") for name in output("tar", "-tzf", archive, timeout=HOURS).split("\n")
    }
    atomic.make_folders(state.STATE, 0o700)
    draft = state.STATE / saved_state.DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        for name, path in ((name, Path(path)) for name, path in settings.KEYS.items()):
            if member(path) not in listed:
                continue
            _extract(archive, draft, member(path))
            key = draft / member(path)
            if is_current(name, state.file_digest(str(key)), keys_in_use):
                atomic.make_folders(path.parent)
                atomic.write(path, key.read_bytes(), 0o600, (key.stat().st_uid, key.stat().st_gid))
        for path in (p for p in backups.RECORDS if member(p) in listed and not p.exists()):
            _extract(archive, draft, member(path))
            atomic.sync_tree(draft)
            (draft / member(path)).rename(path)
            atomic.sync(path.parent)
    finally:
        shutil.rmtree(draft)


def last_activity(sacct: str) -> dict[str, str]:
    """By job id, when each job that has had nodes last started or ended."""
    times: dict[str, str] = {}
    for row in re.finditer(r"(?m)^(\d+)[^|]*\|(\d[^|]*)\|([^|]*)\|(?!None assigned)", sacct):
        job, start, end = row.groups()
        times[job] = max(times.get(job, ""), start, end if end[:1].isdigit() else "")
    return times


def _keep_jobs_from_running_again(
    folder: Path, draft: Path, on_nodes: doubtful_jobs.JobsOnNodes
) -> None:
    """Drops the script of a job that has run. slurmctld then fails the job, and does not start it.

    What sacct says is kept, as the restore is about to replace the database that says it.
    """
    if not (draft / "job_state").exists():
        return
    saved_at = (draft / "job_state").stat().st_mtime
    saved = time.strftime(_TIME, time.localtime(saved_at))
    fields = "--format=JobID,Start,End,NodeList"
    rows = run("sacct", "-aXDnP", f"--starttime={saved}", "--endtime=now", fields, timeout=600)
    is_new = (saved_state.next_job_id(folder) or 0) < (saved_state.next_job_id(draft) or 0)
    if not rows.ok or (is_new and not rows.out):  # a new controller's own database is empty
        state.write_json(_RECORDS_LOST_AT, time.strftime(_TIME))
    # A database that an earlier restore has brought back answers, but has a gap.
    if (state.read_json(_RECORDS_LOST_AT) or "") >= saved and any(draft.glob(_SCRIPTS)):
        doubtful_jobs.note(saved_at, on_nodes)
    ran = state.read_json(_RAN) or {}
    ran |= {job: max(at, ran.get(job, "")) for job, at in last_activity(rows.out).items()}
    state.write_json(_RAN, ran)
    ended_jobs.note(since=saved)
    for scripts in draft.glob(_SCRIPTS):
        if ran.get(scripts.suffix[1:], "") >= saved:
            shutil.rmtree(scripts)


def _continue_job_ids(folder: Path, draft: Path) -> None:
    saved = saved_state.next_job_id(draft) or 0
    present = saved_state.next_job_id(folder) or 0
    saved_state.continue_job_ids(draft, present if present >= saved else saved + _SKIPPED_JOB_IDS)


@apply_lock.step()
def restore_state(
    path: str,
    keys_in_use: Sequence[str] | None = None,
    jobs_on_nodes: doubtful_jobs.JobsOnNodes | None = None,
) -> Json:
    """slurmctld is stopped on every controller."""
    folder = Path(settings.read().state_dir)
    if keys_in_use is None:
        own = (name for name, key in settings.KEYS.items() if receipts.listing(key))
        keys_in_use = [f"{name}:{state.file_digest(settings.KEYS[name])}" for name in own]
    is_whole = folder.exists() and not saved_state.is_half_replaced(folder)
    backups.make("before-restore", [BackupKind.STATE] if is_whole else [])
    try:
        with backups.alone(), saved_state.replacing(folder) as draft:
            _extract(path, draft, "./")
            # This comes first, as it goes by the age of job_state.
            _keep_jobs_from_running_again(folder, draft, jobs_on_nodes or {})
            _continue_job_ids(folder, draft)
            history_folder.keep_the_present(folder, draft)
            _restore_keys_and_records(path, keys_in_use)
            account_removal.expect_removed_users()
    except OSError as problem:
        fix = "fix that, and run `clustergen restore` again"
        raise failure(f"{path} could not be restored: {problem}", folder, fix) from None
    backups.hold_of(Path(path)).unlink(missing_ok=True)
    return {"changed": True}


def _load(path: Path) -> None:
    with tempfile.TemporaryFile() as said:
        client = subprocess.Popen(
            ["mariadb"], stdin=subprocess.PIPE, stderr=said, env=environment()
        )
        with contextlib.suppress(BrokenPipeError), client, gzip.open(path) as dump:
            assert client.stdin
            shutil.copyfileobj(dump, client.stdin)
        said.seek(0)
        if client.wait():
            raise OSError(f"MariaDB refused it: {said.read().decode(errors='replace')[-400:]}")


@apply_lock.step()
def restore_database(path: str) -> Json:
    unfinished = Path(settings.UNFINISHED_RESTORE)
    backups.verify(Path(path), path)
    run("systemctl", "stop", "slurmdbd", timeout=300)
    backups.make("before-restore", [] if unfinished.exists() else [BackupKind.DATABASE])
    with backups.alone():
        atomic.write(unfinished, f"{path}\n".encode(), 0o600)
        try:
            _load(Path(path))
        except (OSError, EOFError, zlib.error) as problem:
            fix = "fix that, and run `clustergen restore` again"
            raise failure(f"could not be restored: {problem}", Path(path), fix) from None
        atomic.remove(unfinished)
    backups.hold_of(Path(path)).unlink(missing_ok=True)
    return {"changed": True}
