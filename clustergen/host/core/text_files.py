"""Reads a file that may be absent."""

from __future__ import annotations

import os


def read_file(path: str) -> str:
    """The text, or "" if there is none. pathlib would add a fifth to the health check's time."""
    try:
        with open(path, "rb") as stream:
            return stream.read().decode(errors="replace").strip()
    except OSError:
        return ""


def text_of(path: str) -> str | None:
    """The exact text, which "surrogateescape" writes back byte for byte. None if there is none."""
    try:
        with open(path, "rb") as stream:
            return stream.read().decode(errors="surrogateescape")
    except OSError:
        return None


def names_in(folder: str) -> list[str]:
    """In order; none if there is no such folder."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
