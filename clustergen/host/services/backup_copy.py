"""The place to which a host copies its backups."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, error
from clustergen.host.agents import backup_copies
from clustergen.host.core.programs import run


class Settings(NamedTuple):
    to: str
    recipients: Sequence[str]
    from_folder: str
    mounted_later: Sequence[str]


def needs(settings: Settings, secrets: Mapping[str, str]) -> Iterator[Finding]:
    """A place on a file system that this very change mounts cannot be tried yet."""
    unmounted = (path for path in settings.mounted_later if not os.path.ismount(path))
    if not any(map(Path(settings.to).is_relative_to, unmounted)):
        yield from health(settings)


def health(settings: Settings) -> Iterator[Finding]:
    if not (to := settings.to):
        return
    yield from backup_copies.on_the_same_disk(to, settings.from_folder)
    host, _colon, folder = to.rpartition(":")
    ssh = ["ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", host] if host else []
    # A key that may only run rsync fails the test with another status than SSH's own 255.
    done = run(*ssh, "test", "-d", folder, "-a", "-w", folder)
    if not done.ok and (done.status == 255 or not done.complaint):
        message = f"root cannot write to {to}: {done.complaint or 'it is no folder open to it'}"
        yield error("backup-copy", message, "make the folder, or correct backup.copy_to")
