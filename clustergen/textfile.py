"""Reads a text file as people really save it: any BOM, UTF-16, Windows-1252, any line ending."""

import codecs
import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import BadUsage, Finding, Place, Refused, error, first_few, warning

MAX_BYTES = 8 * 2**20
_PIECE = 2**20  # characters
_LINE_END = r"\r\r\n|\r\n|\r"


def _windows_1252(problem: UnicodeError) -> tuple[str, int]:
    assert isinstance(problem, UnicodeDecodeError)
    return problem.object[problem.start : problem.end].decode("cp1252", "replace"), problem.end


# What is not UTF-8 is Windows-1252. Libraries that guess misread short files in both.
OR_WINDOWS_1252 = "clustergen-or-windows-1252"
codecs.register_error(OR_WINDOWS_1252, _windows_1252)


def read_text(
    path: Path, named_at: Place | None = None, findings: list[Finding] | None = None
) -> str:
    """`named_at` is the line that refers to the file; without one, it came from the caller.

    A warning about the file's encoding is added to `findings`.
    """
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as problem:
        raise _unreadable(path, problem, named_at) from None
    return as_text(data, path, findings)


def _unreadable(path: Path, problem: Exception, named_at: Place | None = None) -> Refused:
    finding = error(
        "unreadable-file",
        f"cannot open {path}: {getattr(problem, 'strerror', None) or problem}",
        "correct the path, or the file's permissions",
        named_at or Place(str(path)),
    )
    return (Refused if named_at else BadUsage)(finding)


def too_large(path: Path, limit: int, fix: str) -> Refused:
    message = f"the file is over the limit of {limit // 2**20:,} MiB"
    return Refused.of("too-large", message, fix, Place(str(path)))


def read_pieces(path: Path, limit: int, fix: str) -> Iterator[str]:
    """A program's saved output, in pieces of whole lines, so that its size costs no memory.

    A crash leaves a run of NULs in a log, which counts as the end of a line. A web page or a mail
    leaves no-break spaces in what is copied from it.
    """
    try:
        with path.open("rb") as raw:
            if os.fstat(raw.fileno()).st_size > limit:
                raise too_large(path, limit, fix)
            start = raw.peek(4)[:4]  # it is all NULs in a log that was truncated while in use
            encoding = json.detect_encoding(start if any(start) else b"")
            stream = io.TextIOWrapper(raw, encoding, errors="replace")
            rest, size = "", 0
            while text := stream.read(_PIECE):
                if (size := size + len(text)) > limit:  # a pipe has no size to ask for
                    raise too_large(path, limit, fix)
                text = re.sub("\x00+", "\n", text).replace("\ufeff", "").replace("\xa0", " ")
                lines, end, rest = (rest[-_PIECE:] + text).rpartition("\n")
                yield lines + end
            yield rest
    except (OSError, ValueError) as problem:
        raise _unreadable(path, problem) from None


def as_text(data: bytes, path: Path, findings: list[Finding] | None = None) -> str:
    if len(data) > MAX_BYTES:
        fix = "check that it is the right file; fold names into hostlists, or split it"
        raise too_large(path, MAX_BYTES, fix)
    text = re.sub(_LINE_END, "\n", data.decode(json.detect_encoding(data), OR_WINDOWS_1252))
    if findings is not None:
        findings.extend(_mixed_encodings(data, path))
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a\x00")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        place = Place(str(path), line)
        raise Refused.of("not-text", "this is not a text file", "save it as UTF-8 text", place)
    return text


def _mixed_encodings(data: bytes, path: Path) -> Iterator[Finding]:
    if data.isascii() or b"\0" in data:
        return
    as_utf8 = dict(enumerate((line.decode(errors="ignore") for line in data.splitlines()), 1))
    lines = [n for n, line in enumerate(data.splitlines(), 1) if line != as_utf8[n].encode()]
    if not (lines and (utf8_line := next((n for n in as_utf8 if not as_utf8[n].isascii()), 0))):
        return
    message = (
        f"this line has bytes that are not UTF-8, though line {utf8_line} has UTF-8 text; "
        "those bytes are read as Windows-1252"
    )
    where = f"line{'s' if len(lines) > 1 else ''} {first_few(lines, 10)}"
    fix = f"retype the special characters on {where}, and save the file as UTF-8"
    yield warning("mixed-encoding", message, fix, Place(str(path), lines[0]))
