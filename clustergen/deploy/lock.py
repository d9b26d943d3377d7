"""Holds the controller's lock through an SSH session, which ends when this process does."""

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from clustergen.findings import Finding, Json, Refused, error
from clustergen.fleet import remote
from clustergen.fleet.remote import Connection
from clustergen.host.core.apply_lock import SILENCE_SECONDS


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
            raise Refused(error("apply-locked", message, fix))


@contextlib.contextmanager
def locked(connection: Connection, controller: str, who: str) -> Iterator[Lock]:
    """A controller that cannot be reached, or has no Python yet, is not locked.

    The plan reports the first, and the second has nothing to lose.
    """
    with remote.session(connection, controller, "lock", {"who": who}, subprocess.DEVNULL) as holder:
        assert holder.stdin and holder.stdout
        replies = (json.loads(text[text.index(b'{"') :]) for text in holder.stdout if b'{"' in text)
        reply: Json = next(replies, {})
        if "findings" in reply:
            raise Refused(*map(Finding.from_json, reply["findings"]))
        done = threading.Event()
        beating = threading.Thread(target=_beat, args=(holder.stdin.fileno(), done), daemon=True)
        beating.start()
        try:
            yield Lock(holder.stdin.fileno(), lambda: "locked" in reply and holder.poll() is None)
        finally:
            done.set()
            beating.join()
