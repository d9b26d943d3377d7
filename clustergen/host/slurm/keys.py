"""The keys of munge, auth/slurm and auth/jwt. They travel on standard input and output only."""

from __future__ import annotations

import base64
import os
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core import atomic
from clustergen.host.core.programs import output
from clustergen.host.core.state import STATE, file_digest, read_json, write_json
from clustergen.host.slurm import controller, daemons
from clustergen.host.spec.settings import KEYS
from clustergen.host.system import files, receipts

_LOADED = STATE / "loaded/keys.json"
_BYTES = {"munge": 128, "slurm": 1024, "jwt": 32}
READERS = {"slurm": ("slurmdbd", "slurmctld", "slurmd", "sackd"), "jwt": ("slurmdbd", "slurmctld")}


def converge_key(name: str, owner: str, key: str | None, dry_run: bool) -> Json:
    """Installs `key`. Without one, answers with this host's, which is made if there is none."""
    path = Path(KEYS[name])
    if key:
        content = base64.b64decode(key)
    else:
        content = path.read_bytes() if path.exists() else new_key(name)
    changed = files.put(path, content, 0o600, owner, dry_run)
    if key and changed and not dry_run:  # it is left from a rotation that this host has missed
        atomic.remove(staged_path(name))
    return {"changed": changed, "key": None if key else base64.b64encode(content).decode()}


def load(name: str, dry_run: bool) -> Json:
    """Restarts the daemons that run on an earlier key. A first key is read with the new files."""
    record, now = read_json(_LOADED) or {}, file_digest(KEYS[name])
    is_replaced = record.get(name, now) != now and bool(receipts.listing(KEYS[name]))
    stale = list(daemons.running(READERS[name])) if is_replaced else []
    if not dry_run:
        if "slurmctld" in stale:
            controller.require_room()
        for unit in stale:
            output("systemctl", "restart", unit, timeout=600)
        note_loaded(name)
    return {"changed": bool(stale), "changes": [f"restart {unit}" for unit in stale]}


def loaded() -> dict[str, str | None]:
    """By name, the digest of the key that this host's daemons were last started on."""
    munge = (daemons.loaded("munge") or {}).get(KEYS["munge"])
    return {**(read_json(_LOADED) or {}), "munge": munge}


def note_loaded(name: str) -> None:
    write_json(_LOADED, {**(read_json(_LOADED) or {}), name: file_digest(KEYS[name])})


def new_key(name: str) -> bytes:
    return os.urandom(_BYTES[name])


def staged_path(name: str) -> Path:
    """Where a new key waits until every host has it."""
    return STATE / "next-keys" / name


def staged() -> list[str]:
    return [name for name in KEYS if staged_path(name).exists()]
