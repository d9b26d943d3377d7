"""Replaces the files of an earlier render, and touches no other."""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from clustergen.findings import Place, Refused, error
from clustergen.rendering import signals
from clustergen.rendering.saving import fix_for

MANIFEST = ".clustergen-files.json"


_DRAFT = ".clustergen-draft"


def replace_files(folder: Path, files: Mapping[str, bytes], force: bool) -> None:
    """Each file is whole at any moment. site.yml refuses a folder unlike its manifest."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            _replace(folder, files, force)
    except OSError as problem:
        path = problem.filename2 or problem.filename or folder
        message = f"cannot write {path}: {problem.strerror}; the folder may be partly rendered"
        fix = f"{fix_for(problem)}, then run the command again"
        raise Refused.of("unwritable-output", message, fix, Place(str(folder))) from None


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two renders at once would mix their files."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replace(folder: Path, files: Mapping[str, bytes], force: bool) -> None:
    wanted, ours = {name: _digest(content) for name, content in files.items()}, _ours(folder)
    stale = sorted({name for name, _ in ours} - wanted.keys())
    present = {
        name: _digest((folder / name).read_bytes())
        for name in (*wanted, *stale)
        if (folder / name).exists()
    }
    due = [name for name in wanted if present.get(name) != wanted[name]]
    foreign = [name for name in due if name in present and (name, present[name]) not in ours]
    if foreign and not force:
        fix = "move it away, or replace it with --force"
        message = "render did not write this file, or it was edited since"
        raise Refused(
            *(error("would-overwrite", message, fix, Place(str(folder / n))) for n in foreign)
        )
    gone = [name for name in stale if (name, present.get(name)) in ours]
    manifest = {"format": 1, "files": wanted}
    with signals.postponed():
        # Until the end it lists the old files too, so that any render can finish a killed one.
        replaced = {name: present[name] for name in (*due, *gone) if name in present}
        replaced |= {name: "" for name in stale if name not in present}  # for their folders
        (folder / _DRAFT).unlink(missing_ok=True)
        _write(folder, MANIFEST, json.dumps({**manifest, "replaced": replaced}).encode())
        for needed in {name.rpartition("/")[0] for name in due}:
            (folder / needed).mkdir(parents=True, exist_ok=True)
        for name in due:
            _write(folder, name, files[name])
        for name in gone:
            (folder / name).unlink()
        for parent in (parent for name in stale for parent in Path(name).parents[:-1]):
            with contextlib.suppress(OSError):  # it is not empty
                (folder / parent).rmdir()
        _write(folder, MANIFEST, json.dumps(manifest, indent=1).encode() + b"\n")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write(folder: Path, name: str, content: bytes) -> None:
    mode = 0o600 if name == "slurmdbd.conf" else 0o777 if content.startswith(b"#!") else 0o666
    draft = folder / _DRAFT
    with open(draft, "xb", opener=functools.partial(os.open, mode=mode)) as file:
        file.write(content)
    draft.replace(folder / name)


def _ours(folder: Path) -> set[tuple[str, str]]:
    """The names and digests of what earlier renders have written."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        listed = [*manifest["files"].items(), *manifest.get("replaced", {}).items()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        listed = []
    inside = folder.resolve()
    return {(n, str(d)) for n, d in listed if (folder / n).resolve().is_relative_to(inside)}
