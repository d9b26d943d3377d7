"""Writes the files that the modules manage, and keeps a copy of what it replaces."""

from __future__ import annotations

import pwd
import shutil
import stat
import time
from collections.abc import Mapping
from pathlib import Path

from clustergen.host.core import atomic, diffs
from clustergen.host.core.state import STATE
from clustergen.host.spec import settings

_BACKUPS_KEPT = 20  # of each file


def _copies_of(path: Path) -> Path:
    return STATE / "replaced" / path.relative_to("/")


def _secret_paths() -> set[Path]:
    return {path for name in settings.SECRET_FILES for path in (Path(name), Path(name).resolve())}


def forget_copies_of_secrets() -> None:
    """The first release kept such copies. This runs once, when new host code is installed."""
    for folder in map(_copies_of, _secret_paths()):
        if folder.is_dir():
            shutil.rmtree(folder)


def back_up(path: Path) -> None:
    """Keeps a copy, unless it is a secret: one that was withdrawn must be gone."""
    if path in _secret_paths():
        return
    folder = _copies_of(path)
    atomic.make_folders(STATE, 0o700)
    atomic.make_folders(folder)
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    name = f"{time.strftime('%Y%m%dT%H%M%S', time.localtime(seconds))}.{nanoseconds:09}"
    for draft in folder.glob(".*.draft"):
        draft.unlink()
    atomic.write(folder / name, path.read_bytes(), 0o600)
    # The first is the site's own, from before clustergen, and stays for good.
    for old in sorted(folder.iterdir())[1:-_BACKUPS_KEPT]:
        old.unlink()


def make_folder(path: Path) -> None:
    """Open for all to read, whatever the umask, as is each parent that has to be made."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)
        atomic.sync(path.parent)


def _note(path: Path, content: bytes, is_secret: bool = False) -> None:
    before = path.read_bytes() if path.exists() else b""
    diffs.note(str(path), before, content, is_secret or path in _secret_paths())


def put(
    path: Path,
    content: bytes,
    mode: int,
    owner: str,
    dry_run: bool,
    gid: int | None = None,
    is_secret: bool = False,
) -> bool:
    """Returns whether the file differed. A symbolic link is written through.

    Without `gid`, the file gets its owner's group.
    """
    _note(path, content, is_secret)
    path, user = path.resolve(), pwd.getpwnam(owner)
    same = path.exists() and path.read_bytes() == content
    if same and (stat.S_IMODE(path.stat().st_mode), path.stat().st_uid) == (mode, user.pw_uid):
        return False
    if dry_run:
        return True
    if path.exists() and not (same or is_secret):
        back_up(path)
    make_folder(path.parent)
    atomic.write(path, content, mode, (user.pw_uid, user.pw_gid if gid is None else gid))
    return True


def edit(path: Path, text: str, dry_run: bool) -> bool:
    """Changes a file that is the site's. It keeps its mode and owner, as it may hold a password."""
    content = text.encode(errors="surrogateescape")
    _note(path, content)
    differs = path.read_bytes() != content
    if differs and not dry_run:
        back_up(path)
        atomic.write(path, content)
    return differs


def remove(path: Path, dry_run: bool, is_secret: bool = False) -> bool:
    """Returns whether the file was there."""
    if not path.exists():
        return False
    _note(path, b"", is_secret)
    if not (dry_run or is_secret):
        back_up(path)
    if not dry_run:
        atomic.remove(path)
    return True


def write_all(texts: Mapping[str, str | None], dry_run: bool) -> list[str]:
    """None removes a file. One that starts with #! is executable."""

    def changes(path: Path, text: str | None) -> bool:
        if text is None:
            return remove(path, dry_run)
        mode = 0o755 if text.startswith("#!") else 0o644
        return put(path, text.encode(errors="surrogateescape"), mode, "root", dry_run)

    return [name for name, text in texts.items() if changes(Path(name), text)]
