"""Backups that leave their host: copied to another place, or sent to the admin."""

from __future__ import annotations

import base64
import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, Json, Refused, error
from clustergen.host.agents import backups
from clustergen.host.core.programs import run
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.spec import settings

_COPIED = STATE / "copied-backups.json"
_LINE_BYTES = 3 * 2**18


def _must(*command: str) -> None:
    done = run(*command, timeout=backups.HOURS)
    if not done.ok:
        message = f"the backup was made, and {command[0]} failed on it: {done.complaint}"
        raise Refused.of("backup-copy", message, "check backup.copy_to and backup.encrypt_to")


@contextlib.contextmanager
def _outgoing(path: Path, recipients: Sequence[str]) -> Iterator[Path]:
    if not recipients:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix=".encrypting-", dir=path.parent) as folder:
        sealed = Path(folder, f"{path.name}.age")
        _must("age", *(f"--recipient={one}" for one in recipients), f"--output={sealed}", str(path))
        yield sealed


def on_the_same_disk(to: str, backup_dir: str) -> Iterator[Finding]:
    """A mount point with nothing mounted on it is such a folder."""
    own = next(path for path in (Path(backup_dir), *Path(backup_dir).parents) if path.exists())
    if ":" in to or not Path(to).is_dir():
        return
    if Path(to).stat().st_dev in (own.stat().st_dev, Path("/").stat().st_dev):
        message = f"{to} is on the same file system as the backups or as /, so it saves nothing"
        yield error("backup-copy", message, "mount it, or correct backup.copy_to")


def copy(to: str, recipients: Sequence[str]) -> Json:
    """Each backup is copied once, so one that failed goes with the next. Nothing is removed."""
    site, key = settings.read(), " ".join([to, *recipients])
    found = backups.among(backups.listing(site.backup_dir), site.cluster)
    names = [backup.file for backup in reversed(found)]
    done = [name for name in (read_json(_COPIED) or {}).get(key, ()) if name in names]
    if ":" not in to and not Path(to).is_dir():  # rsync would make it, on the controller's own disk
        message = f"the backup was made, and {to} is no folder to copy it to"
        raise Refused.of("backup-copy", message, "mount it, or correct backup.copy_to")
    for finding in on_the_same_disk(to, site.backup_dir):
        raise Refused(finding._replace(message=f"the backup was made, and {finding.message}"))
    due = [name for name in names if name not in done]
    for name in due:
        with _outgoing(Path(site.backup_dir, name), recipients) as path:
            options = ("--times", "--perms", "--chmod=F600", "--rsh=ssh -o BatchMode=yes")
            _must("rsync", *options, str(path), f"{to}/")
        done.append(name)
        write_json(_COPIED, {key: done})
    if due:
        backups.note_time("copy")
    return {"copied": due}


class Piece(NamedTuple):
    text: str  # in base64
    name: str = ""  # the file's name and size, which only the last piece has
    size: int | None = None


def send(path: str, recipients: Sequence[str]) -> Iterator[Piece]:
    with _outgoing(Path(path), recipients) as outgoing, outgoing.open("rb") as stream:
        while chunk := stream.read(_LINE_BYTES):
            yield Piece(base64.b64encode(chunk).decode())
        yield Piece("", outgoing.name, stream.tell())
