"""What slurmctld saves in StateSaveLocation: whether it can, and how a restore replaces it.

A restore cannot swap the folder itself, which may be a mount point or be used by others. While the
files are moved, `clustername` names another cluster, so slurmctld never starts on a mix of two.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from clustergen.host.core import atomic
from clustergen.host.core.text_files import read_file
from clustergen.host.spec import settings

DRAFT = ".clustergen-restore"
HANDOVER = ".clustergen-handover"
_NAME_FILE = "clustername"
_UNFINISHED = "unfinished-restore-run-clustergen-restore-again"
_SLURMS = ("*_state*", "*_usage*", "hash.[0-9]", "last_*", "dbd.messages")
_SPARE_BYTES = 2**20
_SAVE_SECONDS = 6  # SAVE_MAX_WAIT of state_save.c, and the time to write
_JOB_STATE_MARK = b"\0\0\0\x11PROTOCOL_VERSION\0"
_JOB_ID_AT = len(_JOB_STATE_MARK) + 2 + 8  # after the protocol's number and the time


@contextlib.contextmanager
def as_its_owner(folder: Path) -> Iterator[None]:
    """SlurmUser owns the folder. Root may have no rights there over NFS, and has no quota."""
    own = os.geteuid()
    os.seteuid(folder.stat().st_uid)
    try:
        yield
    finally:
        os.seteuid(own)


def lack_of_room(folder: Path) -> str | None:
    """Why slurmctld cannot save its state now, if it cannot. It writes each file anew."""
    try:
        with as_its_owner(folder):
            sizes = [path.stat().st_size for path in folder.glob("*_state")]
            free = shutil.disk_usage(folder).free
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(bytes(4096))
                os.fsync(trial.fileno())
    except FileNotFoundError:  # no slurmctld has run here yet
        return None
    except OSError as problem:
        return f"{folder} cannot be written: {problem.strerror}"
    if free < sum(sizes) + _SPARE_BYTES:
        return f"{folder} has only {free // 1024} KiB free"
    return None


def await_saving(folder: Path) -> None:
    """A running slurmctld saves a change at once, unless it has saved in the last 5 seconds."""
    with contextlib.suppress(OSError, ValueError), as_its_owner(folder):
        saved = max(path.stat().st_mtime for path in folder.glob("*_state"))
        time.sleep(min(max(saved + _SAVE_SECONDS - time.time(), 0), _SAVE_SECONDS))


def configured_folder(slurm_conf: str) -> Path:
    named = re.findall(r"(?im)^\s*StateSaveLocation\s*=\s*([^\s#]+)", slurm_conf)
    return Path(named[-1] if named else settings.read().state_dir or "/var/spool")


def next_job_id(folder: Path) -> int | None:
    """From the head of job_state, which has been the same in every release since 22.05."""
    with contextlib.suppress(OSError), (folder / "job_state").open("rb") as stream:
        head = stream.read(_JOB_ID_AT + 4)
        if head.startswith(_JOB_STATE_MARK) and len(head) == _JOB_ID_AT + 4:
            return int.from_bytes(head[_JOB_ID_AT:], "big")
    return None


def continue_job_ids(folder: Path, at_least: int) -> None:
    """A job that got the id of an earlier one would overwrite that job's output file."""
    saved = next_job_id(folder)
    if saved is not None and saved < at_least:
        with (folder / "job_state").open("r+b") as stream:
            stream.seek(_JOB_ID_AT)
            stream.write(at_least.to_bytes(4, "big"))


def is_half_replaced(folder: Path) -> bool:
    return read_file(str(folder / _NAME_FILE)) == _UNFINISHED


def _move_into(source: Path, folder: Path) -> None:
    for path in list(source.iterdir()):
        if path.is_dir() and not path.is_symlink() and (folder / path.name).is_dir():
            _move_into(path, folder / path.name)
        elif path.name != _NAME_FILE or source.name != DRAFT:
            shutil.move(path, folder / path.name)
    atomic.sync(folder)


def _swap(draft: Path, folder: Path) -> None:
    atomic.sync_tree(draft)
    atomic.write(folder / _NAME_FILE, _UNFINISHED.encode(), 0o644)
    for old in {path for pattern in _SLURMS for path in folder.glob(pattern)}:
        if old.is_dir() and not old.is_symlink():
            shutil.rmtree(old)
        else:
            old.unlink()
    _move_into(draft, folder)
    os.chown(folder, draft.stat().st_uid, draft.stat().st_gid)
    shutil.copymode(draft, folder)
    if (draft / _NAME_FILE).exists():
        (draft / _NAME_FILE).replace(folder / _NAME_FILE)
    else:
        (folder / _NAME_FILE).unlink()
    atomic.sync(folder)


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yields an empty folder to fill. The old state is touched only once that has succeeded."""
    draft = folder / DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    atomic.make_folders(folder)
    draft.mkdir()
    try:
        yield draft
        _swap(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
