"""One `apply` at a time. The lock is held by a process that ends with that apply's SSH session."""

from __future__ import annotations

import fcntl
import json
import os
import select
import time
from pathlib import Path
from typing import IO

from clustergen.findings import Json, Refused, error

_LOCK = Path("/run/clustergen-apply.lock")
SILENCE_SECONDS = 90  # after which the admin's machine is taken to be gone


def _take(stream: IO[str], patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                message = f"another apply is running: {_LOCK.read_text()}"
                fix = f"wait for it; a dead one's lock ends within {SILENCE_SECONDS} s"
                raise Refused(error("apply-locked", message, fix)) from None
            time.sleep(0.2)
        else:
            return


def refuse_if_held() -> None:
    with _LOCK.open("a") as stream:
        _take(stream, 0)


def keep(who: str) -> Json:
    with _LOCK.open("a") as stream:
        _take(stream, 5)
        _LOCK.write_text(f"{who}, since {time.strftime('%Y-%m-%d %H:%M:%S %Z')}")
        print(json.dumps({"locked": True}), flush=True)
        while select.select([0], [], [], SILENCE_SECONDS)[0] and os.read(0, 4096):
            pass
    return {}
