"""Writes a set of files in one step, and keeps what it replaces.

Ansible's copy takes three round trips a file, and these go to every host on every change.
"""

from __future__ import annotations

import os
import pwd
import stat
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.node import hosts_file
from clustergen.node.receipts import STATE

_BACKUPS_KEPT = 20  # of each file


def back_up(path: Path) -> None:
    STATE.mkdir(mode=0o700, exist_ok=True)
    folder = STATE / "replaced" / path.relative_to("/")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{time.strftime('%Y%m%dT%H%M%S')}.{os.getpid()}").write_bytes(path.read_bytes())
    # The first is the site's own, from before clustergen, and stays for good.
    for old in sorted(folder.iterdir())[1:-_BACKUPS_KEPT]:
        old.unlink()


def put(path: Path, content: bytes, mode: int, owner: str, dry_run: bool) -> bool:
    """Returns whether the file differed. A symbolic link is written through."""
    path, user = path.resolve(), pwd.getpwnam(owner)
    same = path.exists() and path.read_bytes() == content
    if same and (stat.S_IMODE(path.stat().st_mode), path.stat().st_uid) == (mode, user.pw_uid):
        return False
    if dry_run:
        return True
    if path.exists() and not same:
        back_up(path)
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
        path.parent.chmod(0o755)
    draft = path.with_name(f".{path.name}.{os.uname().nodename}")  # the folder may be shared
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
        stream.write(content)
        os.fchown(stream.fileno(), user.pw_uid, user.pw_gid)
        os.fchmod(stream.fileno(), mode)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)
    return True


def _update_hosts(block: str, dry_run: bool) -> bool:
    path = Path("/etc/hosts")
    before = path.read_text(errors="surrogateescape")
    after = hosts_file.updated(before, block, os.uname().nodename.partition(".")[0])
    if after != before and not dry_run:
        back_up(path)
        path.write_text(after, errors="surrogateescape")  # in place: it may be a mount point
    return after != before


def converge(contents: Mapping[str, str], absent: Sequence[str], hosts: str, dry_run: bool) -> Json:
    """`hosts` is the cluster's part of /etc/hosts. A file that starts with #! is executable."""
    changes = ["/etc/hosts"] if _update_hosts(hosts, dry_run) else []
    for name, text in contents.items():
        mode = 0o755 if text.startswith("#!") else 0o644
        if put(Path(name), text.encode(), mode, "root", dry_run):
            changes.append(name)
    for path in (Path(name) for name in absent if Path(name).exists()):
        changes.append(str(path))
        if not dry_run:
            back_up(path)
            path.unlink()
    return {"changed": bool(changes), "changes": changes}
