"""What a function answers Ansible with, when it has changed the host or would change it."""

from __future__ import annotations

from typing import TypedDict


class Changed(TypedDict):
    changed: bool


class Changes(Changed):
    changes: list[str]  # in words, or as paths
