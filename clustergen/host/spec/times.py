"""Lengths of time, as Slurm's commands print them."""

from __future__ import annotations

import re


def seconds_in(shown: str) -> int | None:
    """Of 1-02:03:04 or 3:04. None for a word, such as UNLIMITED."""
    if not shown[:1].isdigit():
        return None
    days, hours, minutes, seconds = [0, 0, 0, *map(int, re.findall(r"\d+", shown))][-4:]
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
