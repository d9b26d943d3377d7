"""Holds the controller's lock through an SSH session, which ends when this process does."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from clustergen.findings import Refused
from clustergen.fleet import remote
from clustergen.fleet.remote import Connection
from clustergen.host.core import apply_lock
from clustergen.host.core.apply_lock import SILENCE_SECONDS
from clustergen.host.wire import call


def _beat(pipe: int, done: threading.Event) -> None:
    with contextlib.suppress(OSError):
        while not done.wait(SILENCE_SECONDS / 9):
            os.write(pipe, b"\n")


class Lock(NamedTuple):
    descriptor: int  # a child that inherits it keeps the lock for as long as it lives
    is_held: Callable[[], bool]

    def require(self) -> None:
        if not self.is_held():
            message = "this command does not hold the controller's lock, so it changes no more"
            fix = "check the SSH connection to the controller, and run the command again"
            raise Refused.of("apply-locked", message, fix)


@contextlib.contextmanager
def locked(connection: Connection, controller: str, who: str) -> Iterator[Lock]:
    """A controller that cannot be reached, or has no Python yet, is not locked.

    The plan reports the first, and the second has nothing to lose.
    """
    request = call(apply_lock.keep, who)
    with remote.session(connection, controller, request, subprocess.DEVNULL) as (holder, said):
        assert holder.stdin
        is_locked = next(said, False)
        done = threading.Event()
        beating = threading.Thread(target=_beat, args=(holder.stdin.fileno(), done), daemon=True)
        beating.start()
        try:
            yield Lock(holder.stdin.fileno(), lambda: is_locked and holder.poll() is None)
        finally:
            done.set()
            beating.join()
