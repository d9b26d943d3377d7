"""The keys of munge, auth/slurm and auth/jwt. They travel on standard input and output only."""

from __future__ import annotations

import base64
import os
import pwd
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core.programs import output
from clustergen.host.core.state import STATE, file_digest, read_json, write_json
from clustergen.host.slurm import closed_partitions, daemons
from clustergen.host.spec.settings import KEYS
from clustergen.host.system import files, receipts

_LOADED = STATE / "loaded/keys.json"
_BYTES = {"munge": 128, "slurm": 1024, "jwt": 32}
_READERS = {"slurm": ("slurmdbd", "slurmctld", "slurmd", "sackd"), "jwt": ("slurmdbd", "slurmctld")}


def converge_key(name: str, owner: str, key: str | None, dry_run: bool) -> Json:
    """Installs `key`. Without one, answers with this host's, which is made if there is none."""
    path = Path(KEYS[name])
    if key:
        content = base64.b64decode(key)
    else:
        content = path.read_bytes() if path.exists() else os.urandom(_BYTES[name])
    changed = files.put(path, content, 0o600, owner, dry_run)
    return {"changed": changed, "key": None if key else base64.b64encode(content).decode()}


def load(name: str, dry_run: bool) -> Json:
    """Restarts the daemons that run on an earlier key. A first key is read with the new files."""
    record, now = read_json(_LOADED) or {}, file_digest(KEYS[name])
    is_replaced = record.get(name, now) != now and receipts.path_of(f"auth_{name}").exists()
    stale = list(daemons.running(_READERS[name])) if is_replaced else []
    if not dry_run:
        for unit in stale:
            output("systemctl", "restart", unit, timeout=600)
        write_json(_LOADED, {**record, name: now})
    return {"changed": bool(stale), "changes": [f"restart {unit}" for unit in stale]}


def replace(name: str) -> Json:
    """The daemons run on the old key until `apply` has given every host this one."""
    path = Path(KEYS[name])
    owner = pwd.getpwuid(path.stat().st_uid).pw_name
    if name in _READERS:  # slurmctld will restart
        closed_partitions.remember(keeps_state=False)
    return {"changed": files.put(path, os.urandom(_BYTES[name]), 0o600, owner, dry_run=False)}
