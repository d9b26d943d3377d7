"""Replaces the files of an earlier render, all or none, and touches no other."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from clustergen.findings import Place, Refused, error

MANIFEST = ".clustergen-files.json"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _earlier(folder: Path) -> dict[str, str]:
    try:
        listed = json.loads((folder / MANIFEST).read_bytes())["files"].items()
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
    inside = folder.resolve()
    return {n: d for n, d in listed if (folder / n).resolve().is_relative_to(inside)}


def _present(folder: Path, names: set[str]) -> dict[str, str]:
    return {n: _digest((folder / n).read_bytes()) for n in names if (folder / n).exists()}


def replace_files(folder: Path, files: Mapping[str, bytes], force: bool) -> None:
    try:
        _replace(folder, files, force)
    except OSError as problem:
        message = f"cannot write {problem.filename or folder}: {problem.strerror}"
        fix = "mend that, or choose another folder; what was there is unchanged"
        raise Refused(error("unwritable-output", message, fix, Place(str(folder)))) from None


def _replace(folder: Path, files: Mapping[str, bytes], force: bool) -> None:
    wanted, earlier = {name: _digest(content) for name, content in files.items()}, _earlier(folder)
    present = _present(folder, {*wanted, *earlier})
    foreign = [n for n in wanted if n in present and present[n] not in (wanted[n], earlier.get(n))]
    if foreign and not force:
        fix = "move it away, or replace it with --force"
        message = "render did not write this file, or it was edited since"
        raise Refused(
            *(error("would-overwrite", message, fix, Place(str(folder / n))) for n in foreign)
        )
    changes: dict[str, bytes | None] = {n: files[n] for n in wanted if present.get(n) != wanted[n]}
    changes |= {n: None for n in earlier if n not in wanted and present.get(n) == earlier[n]}
    changes[MANIFEST] = json.dumps({"format": 1, "files": wanted}, indent=1).encode() + b"\n"
    folder.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=".clustergen-", dir=folder))
    try:
        _swap(folder, stage, changes)
    finally:
        shutil.rmtree(stage)
    for name in (name for name, content in changes.items() if content is None):
        for parent in PurePosixPath(name).parents[:-1]:
            with contextlib.suppress(OSError):
                (folder / parent).rmdir()


def _swap(folder: Path, stage: Path, changes: Mapping[str, bytes | None]) -> None:
    """Everything is written before anything is moved, and moves are undone on a failure."""
    for index, (name, content) in enumerate(changes.items()):
        if content is not None:
            private = name == "slurmdbd.conf"
            mode = 0o600 if private else 0o777 if content.startswith(b"#!") else 0o666
            with os.fdopen(
                os.open(stage / f"new{index}", os.O_WRONLY | os.O_CREAT, mode), "wb"
            ) as out:
                out.write(content)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
    moves: list[tuple[Path, Path]] = []
    try:
        for index, name in enumerate(changes):
            target = folder / name
            for source, to in ((target, stage / f"old{index}"), (stage / f"new{index}", target)):
                if source.exists():
                    source.replace(to)
                    moves.append((source, to))
    except BaseException:
        for source, to in reversed(moves):
            to.replace(source)
        raise
