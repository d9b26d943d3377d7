"""Reads a secret's file with the reader that `clustergen plan` uses, so that both get one text."""

import sys
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

DOCUMENTATION = """
name: secret_file
short_description: Read a secret from a file in UTF-8, UTF-16 or Windows-1252
description: The file is on the control machine.
options:
  _terms:
    description: The paths of the files.
    required: true
"""

_COLLECTION = Path(__file__).parents[2]


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, **_: Any) -> list[str]:
        packed = _COLLECTION / "host_code.zip"  # as a rendered folder has clustergen's code
        sys.path.insert(0, str(packed if packed.exists() else _COLLECTION))
        try:
            from clustergen.findings import Refused
            from clustergen.textfile import read_text
        finally:
            del sys.path[0]
        try:
            return [read_text(Path(term).expanduser()) for term in terms]
        except Refused as refusal:
            raise AnsibleError(str(refusal)) from None
