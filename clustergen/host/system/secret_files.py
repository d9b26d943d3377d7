"""Files that hold a site's secrets, and a record by which a plan sees that a secret has changed."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from clustergen.host.core.state import STATE, file_digest, read_json, write_json
from clustergen.host.spec import settings
from clustergen.host.spec.replies import Changed
from clustergen.host.system import files

_RECORD = STATE / "secrets.json"


def digest_of(secrets: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(secrets, sort_keys=True).encode()).hexdigest()


def digests() -> dict[str, str | None]:
    """By path: of the secrets in each such file, and of each of Slurm's keys."""
    keys = (settings.SLURM_KEY, settings.JWT_KEY)
    return {**(read_json(_RECORD) or {}), **{path: file_digest(path) for path in keys}}


def write(
    path: str,
    text: str,
    secrets: Mapping[str, str],
    owner: str,
    is_json: bool,
    dry_run: bool,
    mode: int = 0o600,
) -> Changed:
    """Each secret takes the place of its name between two @ in the text."""
    clean = {name: files.secret_of(secret) for name, secret in secrets.items() if secret}
    spelled = {f"@{n}@": json.dumps(s)[1:-1] if is_json else s for n, s in clean.items()}
    content = re.sub(r"@\w+@", lambda name: spelled.get(name[0], name[0]), text)
    changed = files.put(Path(path), content.encode(), mode, owner, dry_run)
    if not dry_run:
        write_json(_RECORD, {**(read_json(_RECORD) or {}), path: digest_of(clean)})
    return {"changed": changed}
