"""Slurm's line syntax: comments, escapes, continuation, Include, and Key=value pairs."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from clustergen.findings import Finding, Place, Refused, error, warning
from clustergen.host.spec.settings import PASSWORD_FILE
from clustergen.slurm.config import Setting
from clustergen.textfile import MAX_BYTES, read_text

Texts = Mapping[str, str]  # files that were read on another host, by their paths there

MAX_INCLUDES = 2000
_MAX_DEPTH = 32
_USUAL_HOMES = (Path("/etc/slurm"), Path("/etc/slurm-llnl"))
_UNCOMMENTED = re.compile(r"(?:[^\\#]+|\\.?)*+")
# Slurm takes += and its like for a plain =, and skips the spaces after it.
_PAIR = re.compile(r'\s*+([\w.]++)\s*+[-+*/]?=\s*+(?:"([^"]*+)"(?=\s|$)|(\S++))', re.ASCII)
_INCLUDE = re.compile(r"include\s+(\S+)\s*", re.I)


def _logical_lines(text: str) -> Iterator[list[tuple[int, str]]]:
    """Each as its pieces, with the number of the line that a piece stood on."""
    pieces: list[tuple[int, str]] = []
    for number, line in enumerate(text.replace("\xa0", " ").split("\n"), 1):
        continued = False
        if "#" in line or "\\" in line:
            kept = _UNCOMMENTED.match(line)
            line = (kept[0] if kept else "").rstrip()
            continued = (len(line) - len(line.rstrip("\\"))) % 2 == 1
            line = re.sub(r"\\(.)", r"\1", line[:-1] if continued else line)
        pieces.append((number, line))
        if not continued:
            yield pieces
            pieces = []
    yield pieces


class Lines:
    """Reads a file and what it includes. A mistake is noted, and reading goes on."""

    def __init__(self, home: Path, texts: Texts | None = None) -> None:
        self.home, self.texts = home, texts
        self.findings: list[Finding] = []
        self.cluster_name = ""
        self.files: list[Path] = []
        self.texts_seen: set[int] = set()
        self.repeated = 0  # characters in files that were read before

    def exists(self, path: Path) -> bool:
        return os.access(path, os.F_OK) if self.texts is None else str(path) in self.texts

    def read(self, path: Path, named_at: Place | None) -> str:
        if self.texts is None:
            return read_text(path, named_at, self.findings)
        if not self.exists(path):
            raise Refused.of("unreadable-file", f"there is no {path}", "restore it", named_at)
        return self.texts[str(path)].replace("\r\n", "\n")

    def of(
        self, path: Path, named_at: Place | None = None, above: tuple[Path, ...] = ()
    ) -> Iterator[list[Setting]]:
        text, file = self.read(path, named_at), str(path)
        self.files.append(path)
        self.repeated += len(text) if hash(text) in self.texts_seen else 0
        self.texts_seen.add(hash(text))
        if self.repeated > MAX_BYTES:
            message = f"text that is included again adds up to over {MAX_BYTES // 2**20} MiB"
            raise Refused.of("too-large", message, "include each file once", named_at)
        for pieces in _logical_lines(text):
            line = "".join(piece for _, piece in pieces)
            if included := _INCLUDE.fullmatch(line.lstrip()):
                yield from self._include(included[1], Place(file, pieces[0][0]), (*above, path))
            elif line.strip() and (settings := list(self._pairs(line, pieces, file))):
                if settings[0].key.lower() == "clustername":
                    self.cluster_name = settings[0].value.lower()
                yield settings

    def _pairs(self, line: str, pieces: list[tuple[int, str]], file: str) -> Iterator[Setting]:
        position, piece, piece_end, complained = 0, 0, len(pieces[0][1]), False
        for word in re.finditer(r"\S+", line):
            if word.start() < position:
                continue
            while word.start() >= piece_end:
                piece += 1
                piece_end += len(pieces[piece][1])
            place = Place(file, pieces[piece][0])
            if pair := _PAIR.match(line, word.start()):
                position = pair.end()
                if line[pair.start(3) - 1].isspace() and re.match(r"\w+=", pair[3] or ""):
                    lost = pair[3].partition("=")[0][:40]
                    message = f"{pair[1]}= is empty, so Slurm takes {lost} for its value"
                    fix = f"give {pair[1]} a value, or remove it"
                    self.findings.append(warning("empty-value", message, fix, place))
                yield Setting(pair[1], pair[3] if pair[2] is None else pair[2], place)
            elif not complained:
                complained = True
                # The text is not quoted where it may be the rest of a password.
                shown = "text" if "pass" in line.lower() else ascii(word[0][:40])
                message = f"{shown} is no Key=value, and Slurm stops on it"
                fix = "remove it, give the key a value, or put a value with spaces in double quotes"
                self.findings.append(error("slurm-syntax", message, fix, place))

    def _locate(self, name: str, including: Path) -> Path:
        """Files that were copied off the cluster still name their old folder."""
        path = Path(name.replace("%c", self.cluster_name))
        if not path.is_absolute():
            choices = [self.home / path, including.parent / path]
        else:
            beside = [self.home.joinpath(*path.parts[n:]) for n in range(1, len(path.parts))]
            moved = any(path.is_relative_to(home) for home in _USUAL_HOMES)
            choices = (
                [*beside, path]
                if moved and self.home.absolute() not in _USUAL_HOMES
                else [path, *beside]
            )
        return next(filter(self.exists, choices), self.home / path)

    def _include(self, name: str, place: Place, above: tuple[Path, ...]) -> Iterator[list[Setting]]:
        path = self._locate(name, above[-1])
        loops = os.path.realpath(path) in map(os.path.realpath, above)
        if loops or len(above) > _MAX_DEPTH or len(self.files) > MAX_INCLUDES:
            message = f"{name} includes itself, or there are over {MAX_INCLUDES:,} includes"
            raise Refused.of("include-loop", message, "remove this Include", place)
        try:
            yield from self.of(path, place, above)
        except Refused as refusal:
            if refusal.findings[0].code != "unreadable-file":
                raise
            if name == PASSWORD_FILE:  # a rendered folder never has it
                return
            message = f"the included file {name} is missing or unreadable, and Slurm stops on that"
            fix = (
                "Slurm reads no patterns: name each file"
                if "*" in name
                else f"copy it to {self.home.absolute()}"
            )
            self.findings.append(error("missing-include", message, fix, place))
