"""Files that hold a site's secrets, and a record by which a plan sees that a secret has changed."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from clustergen.host.core.state import STATE, file_digest, read_json, write_json
from clustergen.host.spec import settings
from clustergen.host.spec.replies import Changed
from clustergen.host.system import files

_RECORD = STATE / "secrets.json"


def digest_of(secrets: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(secrets, sort_keys=True).encode()).hexdigest()


def clean(secret: str) -> str:
    """Without what an editor or a file of variables has put around it."""
    return secret.lstrip("\ufeff").rstrip("\r\n")


def digests() -> dict[str, str | None]:
    """By path: of the secrets in each such file, and of each of Slurm's keys."""
    recorded = {
        path: one for path, one in (read_json(_RECORD) or {}).items() if Path(path).exists()
    }
    return {**recorded, **{path: file_digest(path) for path in settings.KEYS.values()}}


def record(path: str, secrets: Mapping[str, str]) -> None:
    write_json(_RECORD, {**(read_json(_RECORD) or {}), path: digest_of(secrets)})


def write(
    path: str,
    text: str,
    secrets: Mapping[str, str],
    owner: str,
    dry_run: bool,
    escape: Callable[[str], str] = str,
    mode: int = 0o600,
) -> Changed:
    """Each secret takes the place of its name between two @ in the text."""
    given = {name: clean(secret) for name, secret in secrets.items() if secret}
    content = re.sub(r"@(\w+)@", lambda at: escape(given[at[1]]) if at[1] in given else at[0], text)
    changed = files.put(Path(path), content.encode(), mode, owner, dry_run, is_secret=True)
    if not dry_run:
        record(path, given)
    return {"changed": changed}
