"""The controller's record of applied models, as a plan needs it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Json, Word


class Ending(Word):
    """How far an apply has come."""

    BEGUN = "begun"
    DONE = "done"
    PARTIAL = "partial"
    FAILED = "failed"
    REVERTED = "reverted"


class Origin(NamedTuple):
    """Who applies a model, and from where. Records of clustergen 0.1 have only `who`."""

    who: str
    folder: str = ""  # as host:path
    commit: str = ""  # the git commit that was checked out there
    is_edited: bool = False  # the model was not that commit's


class Applied(NamedTuple):
    number: int
    when: str
    origin: Origin
    # By field, the digests of its value before and after. An empty one stands for no value.
    changes: Mapping[str, Sequence[str]] = {}


class AppliedModels(NamedTuple):
    applied: Sequence[Applied] = ()  # the newest last
    hosts: Mapping[str, str] = {}  # with addresses; those that were set up and not yet retired
    local_users: Sequence[str] = ()  # who can still log in, from before hosts recorded them


def _leaves(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            # Each admin keeps the secrets and the packages in a place of her own.
            if not key.endswith("_file") and f"{path}.{key}" != ".packages.folder":
                yield from _leaves(f"{path}.{key}", item)
    elif path not in ("", ".files", ".ssh"):  # an empty section can turn a service on
        yield path[1:], value


def meaning(model: Json, scripts: Json) -> Json:
    """The model with its files' contents in place of their paths, and without the way to it."""
    whole: Json = json.loads(json.dumps({**model, "files": scripts, "ssh": None}))
    for repository in whole.get("packages", {}).get("repositories", {}).values():
        repository.pop("key", None)
    whole.get("directory", {}).pop("ca_file", None)
    return whole


def field_digests(model: Json, scripts: Json) -> dict[str, str]:
    return {
        path: hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]
        for path, value in _leaves("", meaning(model, scripts))
    }
