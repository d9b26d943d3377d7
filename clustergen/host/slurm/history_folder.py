"""The history and the state of the repairs, in Slurm's state folder.

Every controller sees that folder, and every backup has it. The events are lines of JSON, in files
that are named for the time at which each was begun.
"""

from __future__ import annotations

import base64
import contextlib
import fcntl
import gzip
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core import atomic
from clustergen.host.slurm.saved_state import as_its_owner
from clustergen.host.spec import settings
from clustergen.host.spec.node_spec import REPAIR_REASON
from clustergen.host.spec.repairs import Stage

NAME = "clustergen-history"
_STATE = "state.json"
_LARGEST_FILE = 2**18  # bytes; a file is written anew for each event that it gains


def path() -> Path:
    return Path(settings.read().state_dir or "/var/spool", NAME)


@contextlib.contextmanager
def locked() -> Iterator[None]:
    """During a handover, two controllers can each take themselves to be in charge."""
    folder = path()
    with as_its_owner(folder.parent):
        atomic.make_folders(folder, 0o700)
        lock = (folder / "lock").open("a")
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def read_state() -> Json:
    """A damaged state is as good as none: the nodes report again, and their repairs are held."""
    folder = path()
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError), as_its_owner(folder.parent):
        return dict(json.loads((folder / _STATE).read_bytes()))
    return {}


def _file_for_new_events(folder: Path) -> str:
    last = max(folder.glob("*.jsonl"), default=None)
    if last and last.stat().st_size < _LARGEST_FILE:
        return last.name
    return time.strftime("%Y%m%dT%H%M%SZ.jsonl", time.gmtime())


def _add(file: Path, lines: Sequence[str]) -> None:
    present = file.read_bytes().splitlines() if file.exists() else []
    known = set(present)
    added = [line.encode() for line in lines if line.encode() not in known]
    atomic.write(file, b"".join(line + b"\n" for line in (*present, *added)), 0o600)


def write(state: Json, lines: Sequence[str], before: Json) -> None:
    """The new events go into the state first, so a kill neither loses one nor doubles one."""
    folder, unfiled = path(), dict(before.get("unfiled", {}))
    with as_its_owner(folder.parent):
        if lines:
            name = _file_for_new_events(folder)
            unfiled[name] = [*unfiled.get(name, ()), *lines]
            atomic.write(folder / _STATE, json.dumps({**state, "unfiled": unfiled}).encode(), 0o600)
        for name, own in unfiled.items():
            _add(folder / name, own)
        if unfiled or json.loads(json.dumps(state)) != before:
            atomic.write(folder / _STATE, json.dumps(state).encode(), 0o600)


def notes() -> dict[str, str]:
    """Of the repairs that wait or are held, which a node's reason need not show."""
    try:
        repairs = {node: case["repair"] for node, case in read_state().get("cases", {}).items()}
    except OSError:  # as for a user who is not root
        return {}
    return {
        node: f"its repair is {repair['stage']}: {repair['note']}"
        for node, repair in repairs.items()
        if repair["stage"] in (Stage.WAITING, Stage.HELD)
    }


def with_note(reason: str, note: str | None) -> str:
    is_said = not note or reason.startswith(REPAIR_REASON)
    return reason if is_said else f"{reason}; {note}"


def packed_files() -> dict[str, str]:
    """By its path, each file of events as gzip in Base64. One that cannot be read is empty."""
    folder, files = path(), {}
    with contextlib.suppress(FileNotFoundError), as_its_owner(folder.parent):
        for file in sorted(file for file in folder.iterdir() if file.suffix == ".jsonl"):
            files[str(file)] = ""
            with contextlib.suppress(OSError):
                files[str(file)] = base64.b64encode(gzip.compress(file.read_bytes(), 3)).decode()
    return files


def keep_the_present(state_folder: Path, restored: Path) -> None:
    """A restore adds the files that are missing, and takes no history back to an older state."""
    for file in (restored / NAME).glob("*"):
        if (state_folder / NAME / file.name).exists():
            file.unlink()
