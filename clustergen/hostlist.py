"""Slurm's hostlist syntax, such as gpu[01-04,07].

Order is kept both ways, because NodeName= and NodeAddr= pair by position. Folding puts brackets
only at the end of a name, the one form that every release reads.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator

MAX_HOSTS = 65536
_MOST_KEPT = 256
_MAX_DIGITS = 18  # Slurm keeps the number in an unsigned long

_ONE_NAME = re.compile(r"[^,\s\[\]]+")
_ENTRY = re.compile(r"(?:[^,\s\[]|\[[^\]]*\]?)+")
_BRACKET = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(rf"\s*([0-9]{{1,{_MAX_DIGITS}}})(?:\s*-\s*([0-9]{{1,{_MAX_DIGITS}}}))?\s*")


class HostlistError(ValueError):
    """A hostlist that cannot be read. `part` is the piece at fault."""

    def __init__(self, part: str, problem: str) -> None:
        super().__init__(f"{part[:80]!r} {problem}")
        self.part = part


def _ranges(body: str) -> list[tuple[range, int]]:
    ranges = []
    for part in body.split(","):
        match = _RANGE.fullmatch(part)
        if not match:
            raise HostlistError(f"[{body}]", "is not a list of numbers and ranges")
        low, high = int(match[1]), int(match[2] or match[1])
        if high < low:
            raise HostlistError(part, "counts downwards")
        ranges.append((range(low, high + 1), len(match[1])))
    return ranges


def _entries(text: str) -> Iterator[tuple[list[str], list[list[tuple[range, int]]]]]:
    """Each entry as its literal pieces and the brackets between them."""
    for entry in _ENTRY.findall(text):
        pieces = _BRACKET.split(entry)
        if any("[" in piece or "]" in piece for piece in pieces[::2]):
            raise HostlistError(entry, "has an unmatched bracket")
        yield pieces[::2], [_ranges(body) for body in pieces[1::2]]


@functools.lru_cache(4096)
def count(text: str) -> int:
    """How many names the hostlist holds, without building them."""
    if _ONE_NAME.fullmatch(text):
        return 1
    total = 0
    for _, brackets in _entries(text):
        total += math.prod(sum(len(numbers) for numbers, _ in ranges) for ranges in brackets)
        if total > MAX_HOSTS:
            raise HostlistError(text, f"names more than {MAX_HOSTS:,} hosts, Slurm's limit")
    return total


def samples(text: str) -> list[str]:
    """The longest name of each entry: enough to judge the spelling of them all."""
    names = []
    for literals, brackets in _entries(text):
        widest = [max((f"{r[-1]:0{w}d}" for r, w in ranges), key=len) for ranges in brackets]
        names.append("".join(a + b for a, b in zip(literals, [*widest, ""])))
    return names


def expand(text: str) -> list[str]:
    """The names in a hostlist, in its order."""
    if _ONE_NAME.fullmatch(text):
        return [text]
    return list((_kept_names if count(text) <= _MOST_KEPT else _names)(text))


def _names(text: str) -> list[str]:
    names: list[str] = []
    for literals, brackets in _entries(text):
        parts = [
            [f"{number:0{width}d}{literal}" for numbers, width in ranges for number in numbers]
            for ranges, literal in zip(brackets, literals[1:])
        ]
        names.extend(map("".join, itertools.product(literals[:1], *parts)))
    return names


_kept_names = functools.lru_cache(256)(_names)  # the checks expand each small list many times


def runs(names: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """Consecutive names as (prefix, first number, last number); empty numbers if there is none."""
    prefix, first, last = None, "", ""
    for name in names:
        stem = name.rstrip("0123456789")
        if len(name) - len(stem) > _MAX_DIGITS:
            stem = name
        digits = name[len(stem) :]
        if stem == prefix and last and digits == str(int(last) + 1).zfill(len(first)):
            last = digits
            continue
        if prefix is not None:
            yield prefix, first, last
        prefix, first, last = stem, digits, digits
    if prefix is not None:
        yield prefix, first, last


def fold(names: Iterable[str]) -> str:
    """The shortest hostlist of the portable form that expands to these names in this order."""
    entries = []
    for (prefix, numbered), group in itertools.groupby(runs(names), lambda r: (r[0], bool(r[1]))):
        spans = [first if first == last else f"{first}-{last}" for _, first, last in group]
        if not numbered:
            entries.extend([prefix] * len(spans))
        elif len(spans) == 1 and "-" not in spans[0]:
            entries.append(prefix + spans[0])
        else:
            entries.append(f"{prefix}[{','.join(spans)}]")
    return ",".join(entries)


def natural(name: str) -> list[tuple[str, int, int]]:
    """A sort key that puts gpu2 before gpu10."""
    pieces = re.findall(r"([^0-9]*)([0-9]{0,18})", name)
    return [(text, len(digits), int(digits or 0)) for text, digits in pieces]
