"""Compares a rendered folder with its manifest."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ansible.plugins.lookup import LookupBase

DOCUMENTATION = """
name: unrendered_files
short_description: List the files of a rendered folder that are not those of one whole render
description: A folder that C(clustergen render) did not write has none.
options:
  _terms:
    description: The folder.
    required: true
"""

_MANIFEST = ".clustergen-files.json"


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, **_: Any) -> list[str]:
        folder = Path(terms[0])
        if not (folder / _MANIFEST).exists():
            return []
        listed = json.loads((folder / _MANIFEST).read_bytes())["files"]
        return [name for name, digest in listed.items() if _digest(folder / name) != digest]
