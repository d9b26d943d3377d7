"""What every check reports, and the exceptions that carry findings to the command line."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from clustergen import hostlist

Json = dict[str, Any]  # only at the edge: what is about to be printed, or was just read


class Word(str, enum.Enum):
    """An enum that prints as its value. The hosts' Python 3.9 has no StrEnum."""

    __str__ = str.__str__


class Severity(Word):
    ERROR = "error"
    WARNING = "warning"


class Cause(enum.Enum):
    """What a decision needs to know of a finding, where its code is too general. Never printed."""

    SLURM_STOPS = enum.auto()
    SLURM_RUNS_ON = enum.auto()
    NO_PYTHON = enum.auto()
    UNKNOWN_HOST_KEY = enum.auto()
    DRAINED_BY_APPLY = enum.auto()


class Place(NamedTuple):
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class Finding(NamedTuple):
    severity: Severity
    code: str
    message: str
    fix: str
    place: Place | None = None
    nodes: tuple[str, ...] = ()
    device: str | None = None
    cause: Cause | None = None

    def __str__(self) -> str:
        nodes = hostlist.fold(self.nodes)
        is_named = self.place and re.search(rf"(?<![\w-]){re.escape(nodes)}(?![\w-])", self.message)
        head = "".join(f"{where}: " for where in (self.place, "" if is_named else nodes) if where)
        return f"{head}{self.severity}[{self.code}]: {self.message}\n  fix: {self.fix}"

    def to_json(self) -> dict[str, object]:
        fields: dict[str, object] = {
            "severity": str(self.severity),
            "code": self.code,
            "message": self.message,
            "fix": self.fix,
            "file": self.place and self.place.file,
            "line": self.place and self.place.line,
            "nodes": list(self.nodes) or None,
            "device": self.device,
        }
        return {key: value for key, value in fields.items() if value is not None}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Finding:
        place = Place(data["file"], data.get("line")) if "file" in data else None
        about = (place, tuple(data.get("nodes", ())), data.get("device"))
        return cls(Severity(data["severity"]), data["code"], data["message"], data["fix"], *about)


def error(
    code: str, message: str, fix: str, place: Place | None = None, nodes: Iterable[str] = ()
) -> Finding:
    return Finding(Severity.ERROR, code, message, fix, place, tuple(nodes))


def warning(
    code: str, message: str, fix: str, place: Place | None = None, nodes: Iterable[str] = ()
) -> Finding:
    return Finding(Severity.WARNING, code, message, fix, place, tuple(nodes))


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == Severity.ERROR for finding in findings)


def in_order(findings: Iterable[Finding], root: Place | None) -> list[Finding]:
    """By file and line, each once. One that has no place gets `root`."""
    placed = dict.fromkeys(f if f.place else f._replace(place=root) for f in findings)
    return sorted(placed, key=lambda f: (f.place.file, f.place.line or 0) if f.place else ("", 0))


def fold_nodes(findings: Iterable[Finding]) -> list[Finding]:
    """Merge findings that differ only in their nodes."""
    merged: dict[Finding, set[str]] = {}
    for finding in findings:
        merged.setdefault(finding._replace(nodes=()), set()).update(finding.nodes)
    return [
        finding._replace(nodes=tuple(sorted(nodes, key=hostlist.natural)))
        for finding, nodes in merged.items()
    ]


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def first_few(names: Iterable[object], most: int = 30) -> str:
    texts = list(map(str, names))
    return ", ".join(texts[:most]) + (", ..." if len(texts) > most else "")


def printable(text: str) -> str:
    """So that no text from a user or a host can steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def closest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    import difflib  # only a faulty input pays for it

    lowered = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower()[:80], lowered, n=1, cutoff=cutoff)
    return lowered[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    match = closest(word, choices)
    return f"did you mean {match}? If not, {otherwise}" if match else otherwise


class Refused(Exception):
    """The work cannot go on, for the reasons in `findings`."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = list(findings)

    @classmethod
    def of(
        cls,
        code: str,
        message: str,
        fix: str,
        place: Place | None = None,
        nodes: Iterable[str] = (),
    ) -> Refused:
        """For one error."""
        return cls(error(code, message, fix, place, nodes))


class BadUsage(Refused):
    """A wrong argument, or an input that cannot be opened."""
