"""The host side of each optional service: what it needs, whether it is well, how it is withdrawn.

A file here has the name of its role. A service that has nothing to say here needs no file.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from clustergen.findings import Json


class Leaving(NamedTuple):
    receipt: Json
    dry_run: bool
    former_users: Sequence[str]  # who have left the model, and whom the host has not recorded


class Withdrawal(NamedTuple):
    """By default, the files and units in the role's receipt go if they bear clustergen's name."""

    owns_files: bool = False  # whatever they are called
    owns_units: bool = False
    stays: bool = False  # the service runs on, and needs the role's files
    # A site may have moved to the same plugin under `conf:`. Slurm then still needs all of it.
    slurm_plugin: str = ""
    secret_file: str = ""  # no copy of it is kept
    leaves_with_the_host: bool = False  # it is withdrawn from a host that has left the model
    before: Callable[[Leaving], object] = lambda leaving: None
    after: Callable[[], object] = lambda: None  # not in a dry run


def withdrawal_of(role: str) -> Withdrawal:
    """What the role's file has as WITHDRAWAL."""
    name = f"{__name__}.{role}"
    module = import_module(name) if role.isidentifier() and find_spec(name) else None
    return getattr(module, "WITHDRAWAL", Withdrawal())
