"""One changing command at a time. A process that ends with its SSH session holds the lock."""

import contextlib
import fcntl
import os
import select
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from clustergen.findings import Refused

_LOCK = Path("/run/clustergen-apply.lock")
_STEP = Path("/run/clustergen-step.lock")
_STEP_SECONDS = 150
SILENCE_SECONDS = 90  # after which the admin's machine is taken to be gone


def _opened(lock: Path) -> IO[str]:
    """Any user who could read the file could also lock it, and so stop every command."""
    stream = lock.open("a")
    os.fchmod(stream.fileno(), 0o600)
    return stream


def _is_taken(stream: IO[str], patience: float) -> bool:
    deadline = time.monotonic() + patience
    while time.monotonic() <= deadline:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.2)
    return False


def _take(stream: IO[str], patience: float) -> None:
    if not _is_taken(stream, patience):
        message = f"another command is changing the cluster: {_LOCK.read_text()}"
        fix = f"wait for it; if its machine is gone, its lock ends within {SILENCE_SECONDS} s"
        raise Refused.of("apply-locked", message, fix)


@contextlib.contextmanager
def step() -> Iterator[None]:
    """Marks a step that changes this host. It runs to its end even if its apply is killed."""
    with _opened(_STEP) as stream:
        fcntl.flock(stream, fcntl.LOCK_SH)
        yield


@contextlib.contextmanager
def alone(name: str) -> Iterator[None]:
    """Waits for any other process of this host that does the work of this name."""
    with _opened(_STEP.with_name(f"clustergen-{name}.lock")) as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def only_one(name: str) -> Iterator[bool]:
    """Yields False if another process of this host does the work of this name."""
    with _opened(_STEP.with_name(f"clustergen-{name}.lock")) as stream:
        yield _is_taken(stream, 1)


def await_steps() -> None:
    """A plan that was made of a host in the middle of a step would be wrong."""
    with contextlib.suppress(FileNotFoundError), _STEP.open() as stream:
        if not _is_taken(stream, _STEP_SECONDS):
            message = "a step of an earlier apply is still running on this host"
            fix = "wait for it to end; `fuser -v /run/clustergen-step.lock` there shows it"
            raise Refused.of("apply-locked", message, fix)


@contextlib.contextmanager
def if_free(who: str) -> Iterator[bool]:
    """Yields whether it has the lock, for which it does not wait."""
    with _opened(_LOCK) as stream:
        if is_taken := _is_taken(stream, 0.1):
            _LOCK.write_text(who)
        yield is_taken


def refuse_if_held() -> None:
    with _opened(_LOCK) as stream:
        _take(stream, 0.1)


def keep(who: str) -> Iterator[bool]:
    """Yields once it has the lock, and keeps it for as long as the admin's machine sends lines."""
    with _opened(_LOCK) as stream:
        _take(stream, 5)
        _LOCK.write_text(f"{who}, since {time.strftime('%Y-%m-%d %H:%M:%S %Z')}")
        yield True
        while select.select([0], [], [], SILENCE_SECONDS)[0] and os.read(0, 4096):
            pass
