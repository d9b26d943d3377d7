"""Restarts each backup slurmctld just before the primary's starts.

Slurm's own handover has two faults. The backup closes its connection to slurmdbd while the primary
is starting, and slurmdbd and the two controllers can then wait for each other for ever. And a
backup that has given control back cannot take it again while slurmdbd is away.

A backup that was in charge stays stopped until the primary is up. A job's end is sent again for as
long as no controller answers, but is dropped once backups alone have answered "in standby" for one
and a half times SlurmctldTimeout. That job would stay RUNNING, and later run a second time.

The controllers talk through two small files in the state folder, which all of them mount. That
needs no SSH between them, and no credential from a daemon that has yet to start.
"""

import contextlib
import os
import time
import uuid
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core.programs import run
from clustergen.host.slurm import daemons
from clustergen.host.slurm.saved_state import HANDOVER, as_its_owner

_RESTARTING, _RESTARTED = "restarting", "restarted"
_POLL_SECONDS = 0.5
_NOTICE_SECONDS = 5  # a backup that has not answered by then is taken to be off
_RESTART_SECONDS = 200  # systemd kills a slurmctld that has not stopped after 90 s
_PRIMARY_SECONDS = 30  # by then a primary that can start has opened its port
_SIZE = 64


def _read(path: Path) -> list[str]:
    with contextlib.suppress(FileNotFoundError), as_its_owner(path.parent):
        return path.read_text(errors="replace").split()
    return []


def _write(path: Path, *words: str) -> None:
    """In place, which works on a full disk, and which NFS shows to the next reader at once."""
    with as_its_owner(path.parent):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_SYNC, 0o600)
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(" ".join(words).ljust(_SIZE).encode())


def ask_the_backups(state_dir: str) -> Json:
    """On the primary. It returns once every backup that is up has restarted its slurmctld."""
    folder, request, start = Path(state_dir), uuid.uuid4().hex, time.monotonic()
    with as_its_owner(folder):
        awaited = list(folder.glob(f"{HANDOVER}.*"))
    _write(folder / HANDOVER, request)
    while awaited and time.monotonic() - start < _RESTART_SECONDS:
        time.sleep(_POLL_SECONDS / 2)
        is_early = time.monotonic() - start < _NOTICE_SECONDS
        answers = {path: _read(path) for path in awaited}
        awaited = [
            path
            for path, answer in answers.items()
            if answer == [request, _RESTARTING] or (is_early and answer != [request, _RESTARTED])
        ]
    return {"still_restarting": [path.name.partition(f"{HANDOVER}.")[2] for path in awaited]}


def _is_a_backup_in_charge(folder: Path) -> bool:
    """Slurm's heartbeat is a time and then the place of its writer among the controllers."""
    with contextlib.suppress(FileNotFoundError), as_its_owner(folder):
        return any((folder / "heartbeat").read_bytes()[8:])
    return False


def make_way(answer: Path, request: list[str]) -> None:
    _write(answer, *request, _RESTARTING)
    if not (daemons.is_active("slurmctld") and _is_a_backup_in_charge(answer.parent)):
        run("systemctl", "try-restart", "slurmctld", timeout=_RESTART_SECONDS)
        _write(answer, *request, _RESTARTED)
        return
    try:
        run("systemctl", "stop", "slurmctld", timeout=_RESTART_SECONDS)
        _write(answer, *request, _RESTARTED)
        deadline = time.monotonic() + _PRIMARY_SECONDS
        while _is_a_backup_in_charge(answer.parent) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 2)
    finally:
        run("systemctl", "start", "slurmctld", timeout=_RESTART_SECONDS)


def serve(state_dir: str) -> Json:
    """On a backup. A request that is older than this service is not acted on."""
    asked = Path(state_dir, HANDOVER)
    answer = asked.with_name(f"{HANDOVER}.{os.uname().nodename.partition('.')[0]}")
    handled = _read(asked)
    _write(answer, *handled, _RESTARTED)
    while True:
        time.sleep(_POLL_SECONDS)
        if (request := _read(asked)) and request != handled:
            make_way(answer, request)
            handled = request
