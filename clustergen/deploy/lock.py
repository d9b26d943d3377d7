"""Holds the controller's lock through an SSH session, which ends when this process does."""

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Iterator

from clustergen.findings import Finding, Json, Refused
from clustergen.fleet import remote
from clustergen.fleet.remote import Connection
from clustergen.node.lock import SILENCE_SECONDS


def _beat(pipe: int, done: threading.Event) -> None:
    with contextlib.suppress(OSError):
        while not done.wait(SILENCE_SECONDS / 9):
            os.write(pipe, b"\n")


@contextlib.contextmanager
def locked(connection: Connection, primary: str, who: str) -> Iterator[int]:
    """Gives a descriptor: a child that inherits it keeps the lock for as long as it lives.

    A controller that cannot be reached, or has no Python yet, is not locked. The plan reports the
    first, and the second has nothing to lose.
    """
    line = remote.command_line(connection, "lock", json.dumps({"who": who}))
    with remote.config_file(connection) as config:
        command = ["ssh", "-F", str(config), "-o", "ConnectTimeout=10", primary, line]
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        # In a session of its own, Ctrl-C reaches it only through the closing of its input.
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=null, bufsize=0, start_new_session=True
        ) as ssh:
            assert ssh.stdin and ssh.stdout
            with (
                contextlib.suppress(BrokenPipeError),
                os.fdopen(os.dup(ssh.stdin.fileno()), "wb") as stream,
            ):
                stream.write(remote.packed_bundle())
            reply: Json = next(
                (json.loads(text[text.index(b'{"') :]) for text in ssh.stdout if b'{"' in text), {}
            )
            if "findings" in reply:
                raise Refused(*map(Finding.from_json, reply["findings"]))
            done = threading.Event()
            beating = threading.Thread(target=_beat, args=(ssh.stdin.fileno(), done), daemon=True)
            beating.start()
            try:
                yield ssh.stdin.fileno()
            finally:
                done.set()
                beating.join()
                ssh.terminate()
