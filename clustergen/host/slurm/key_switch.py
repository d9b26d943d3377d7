"""Replaces a key on every host, so that no interruption leaves a node on the wrong one.

The new key is first staged beside the old one on each host. The hosts then switch while no
slurmctld runs: a job that ends reports that again and again to a controller that is away, but only
once to one that refuses its key. A host that is never told switches by itself once it is refused.
"""

import base64
import contextlib
import json
import pwd
import re
import time
from collections.abc import Sequence
from pathlib import Path

from clustergen.findings import Json, Refused
from clustergen.host.core import apply_lock, atomic
from clustergen.host.core.programs import output, run
from clustergen.host.core.state import STATE, file_digest
from clustergen.host.slurm import controller, daemons, keys, scontrol
from clustergen.host.spec.settings import KEYS
from clustergen.host.system import files, receipts

_POLL_SECONDS = 10
# What a command says when slurmctld is up, and does not take its credential.
_REFUSED = re.compile(r"authentication (error|credential)|Munge decode failed", re.I)


def _write_staged(name: str, key: bytes) -> None:
    atomic.make_folders(STATE, 0o700)
    atomic.make_folders(keys.staged_path(name).parent, 0o700)
    atomic.write(keys.staged_path(name), key, 0o600)


def next_key(name: str) -> str:
    """On the controller. An interrupted rotation, or a file that was replaced, keeps its key."""
    if name not in keys.staged():
        was_replaced = keys.loaded().get(name) not in (None, file_digest(KEYS[name]))
        _write_staged(name, Path(KEYS[name]).read_bytes() if was_replaced else keys.new_key(name))
    return base64.b64encode(keys.staged_path(name).read_bytes()).decode()


@apply_lock.step()
def stage(name: str, key: str) -> None:
    _write_staged(name, base64.b64decode(key))
    unit = f"clustergen-follow-{name}-key"
    if name != "jwt":  # no job depends on that one
        run("systemctl", "stop", unit)
        command = ("/usr/local/sbin/clustergen-node", "follow-key", json.dumps({"name": name}))
        output("systemd-run", "--collect", f"--unit={unit}", *command)


@apply_lock.step()
def stop_controller(is_in_charge: bool) -> bool:
    """Returns whether slurmctld was running."""
    was_running = daemons.is_active("slurmctld")
    if was_running and is_in_charge:
        controller.before_a_restart()
    if was_running:
        output("systemctl", "stop", "slurmctld", timeout=300)
    return was_running


def _restart_readers(name: str) -> None:
    if name == "munge":
        daemons.restart("munge")
        return
    for unit in daemons.running(keys.READERS[name]):
        output("systemctl", "restart", unit, timeout=600)
    keys.note_loaded(name)


@apply_lock.step()
def switch(name: str, is_in_charge: bool = False) -> Json:
    """The controller keeps its staged key, by which a plan sees that the rotation is unfinished."""
    path, staged = Path(KEYS[name]), keys.staged_path(name)
    with apply_lock.alone(f"{name}-key"):  # `follow` may come here at the same moment
        if not staged.exists():
            return {"changed": False}
        owner = pwd.getpwuid(path.stat().st_uid).pw_name
        files.put(path, staged.read_bytes(), 0o600, owner, dry_run=False)
        _restart_readers(name)
        receipts.note_rewritten(str(path))
        if not is_in_charge:
            atomic.remove(staged)
    return {"changed": True}


@apply_lock.step()
def finish(name: str, is_in_charge: bool, starts: bool, hosts: Sequence[str]) -> None:
    """On each controller, once all `hosts` have switched. Slurm resumes only registered nodes."""
    atomic.remove(keys.staged_path(name))
    if starts and is_in_charge:
        controller.restart()
        with contextlib.suppress(Refused):  # the validation that follows names such a node
            controller.await_registration(sorted((scontrol.nodes() or {}).keys() & set(hosts)))
    elif starts:
        daemons.restart("slurmctld")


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
