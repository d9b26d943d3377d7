"""Replaces a key on every host, so that no interruption leaves a node on the wrong one.

The new key is first staged beside the old one on each host. The controller then switches, and the
others after it. A host that is never told switches by itself once the controller refuses its key.
"""

from __future__ import annotations

import base64
import contextlib
import fcntl
import json
import pwd
import re
import time
from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core import apply_lock, atomic
from clustergen.host.core.programs import output, run
from clustergen.host.core.state import STATE
from clustergen.host.slurm import controller, daemons, keys
from clustergen.host.spec.settings import KEY_ROLES, KEYS
from clustergen.host.system import files, receipts

_POLL_SECONDS = 10
# What a command says when slurmctld is up, and does not take its credential.
_REFUSED = re.compile(r"authentication (error|credential)|Munge decode failed", re.I)


def _write_staged(name: str, key: bytes) -> None:
    atomic.make_folders(STATE, 0o700)
    atomic.make_folders(keys.staged_path(name).parent, 0o700)
    atomic.write(keys.staged_path(name), key, 0o600)


def next_key(name: str) -> Json:
    """On the controller. An interrupted rotation goes on with the key that it had."""
    if name not in keys.staged():
        _write_staged(name, keys.new_key(name))
    return {"key": base64.b64encode(keys.staged_path(name).read_bytes()).decode()}


@apply_lock.step()
def stage(name: str, key: str) -> Json:
    _write_staged(name, base64.b64decode(key))
    unit = f"clustergen-follow-{name}-key"
    if name != "jwt":  # no job depends on that one
        run("systemctl", "stop", unit)
        command = ("/usr/local/sbin/clustergen-node", "follow-key", json.dumps({"name": name}))
        output("systemd-run", "--collect", f"--unit={unit}", *command)
    return {"staged": name}


@contextlib.contextmanager
def _alone(name: str) -> Iterator[None]:
    """`switch` and `follow` may come to it at the same moment."""
    with Path(f"/run/clustergen-{name}-key.lock").open("a") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        yield


def _restart_readers(name: str, is_in_charge: bool) -> None:
    if name == "munge":
        daemons.restart("munge")
        return
    for unit in daemons.running(keys.READERS[name]):
        if unit == "slurmctld" and is_in_charge:
            controller.restart()
        else:
            output("systemctl", "restart", unit, timeout=600)
    keys.note_loaded(name)


@apply_lock.step()
def switch(name: str, is_in_charge: bool = False) -> Json:
    path, staged = Path(KEYS[name]), keys.staged_path(name)
    with _alone(name):
        if not staged.exists():
            return {"changed": False}
        if is_in_charge and name != "munge":
            controller.before_a_restart()
        owner = pwd.getpwuid(path.stat().st_uid).pw_name
        files.put(path, staged.read_bytes(), 0o600, owner, dry_run=False)
        _restart_readers(name, is_in_charge)
        receipts.note_rewritten(KEY_ROLES[name], str(path))
        atomic.remove(staged)
    return {"changed": True}


def follow(name: str) -> Json:
    """It ends when the key has been switched, by whichever way."""
    refusals = 0
    while name in keys.staged():
        time.sleep(_POLL_SECONDS)
        answer = run("scontrol", "show", "licenses", timeout=40)
        refusals = refusals + 1 if not answer.ok and _REFUSED.search(answer.err) else 0
        if refusals == 2:
            return switch(name)
    return {"changed": False}
