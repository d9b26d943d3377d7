"""The shared file systems on a host."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from clustergen.findings import Finding, error, first_few, warning
from clustergen.host.core.programs import run
from clustergen.host.services import Withdrawal
from clustergen.host.spec.replies import Changed
from clustergen.host.system import files, job_guard, listeners, receipts


class Mount(NamedTuple):
    path: str
    source: str
    type: str
    options: Sequence[str]


class Settings(NamedTuple):
    units: Mapping[str, Mount]


def needs(settings: Settings, secrets: Mapping[str, str]) -> Iterator[Finding]:
    written = (receipts.read("shared_mounts") or {}).get("units", ())
    for unit, mount in settings.units.items():
        path, server = mount.path, mount.source.partition(":/")[0].strip("[]")
        if mount.type.startswith("nfs") and (cause := listeners.why_closed(server, 2049)):
            message = f"the NFS server {server} does not answer: {cause}"
            yield error("mount-source", message, f"correct the source of {path} under mounts")
        is_new = unit not in written and not os.path.ismount(path)
        if is_new and (names := sorted(entry.name for entry in Path(path).glob("*"))):
            message = f"the mount would hide {first_few(names, 5)} in {path}"
            yield error("mount-source", message, "move them away, or choose another mount point")


def health(settings: Settings) -> Iterator[Finding]:
    for unit, mount in settings.units.items():
        path = mount.path
        done = run("findmnt", "--noheadings", "--output=SOURCE", "--mountpoint", path)
        if not done.ok:
            yield error("mount-missing", f"{path} is not mounted", f"see `journalctl -u '{unit}'`")
        elif mount.type.startswith("nfs") and mount.source.rstrip("/") not in done.out:
            message = f"{path} is still mounted from {done.out.split()[-1]}"
            yield warning("mount-source", message, "reboot the host, with `clustergen reboot`")


def _unmount(paths: Iterable[str], dry_run: bool) -> bool:
    """Under jobs, a file system stays mounted until the next boot. So does one that is busy."""
    units = {path: PurePosixPath(path).name for path in paths}
    for unit in units.values() if not dry_run else ():
        run("systemctl", "disable", *([] if job_guard.jobs_here() else ["--now"]), unit)
    return bool(files.write_all(dict.fromkeys(units), dry_run))


def withdraw_mounts(kept: Sequence[str], dry_run: bool) -> Changed:
    """The mounts whose unit files are not among `kept`."""
    before = (receipts.read("shared_mounts") or {}).get("files", ())
    return {"changed": _unmount((p for p in before if p not in kept and Path(p).exists()), dry_run)}


WITHDRAWAL = Withdrawal(before=lambda leaving: _unmount(leaving.receipt["files"], leaving.dry_run))
