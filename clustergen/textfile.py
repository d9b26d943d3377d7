"""Reads a text file as people really save it: any BOM, UTF-16, Windows-1252, any line ending."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import BadUsage, Finding, Place, Refused, error, first_few, warning

MAX_BYTES = 8 * 2**20
_PIECE = 2**20  # characters

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Decoding UTF-8 with surrogateescape keeps each byte that is not UTF-8 as one of these.
_ESCAPED = re.compile("[\udc80-\udcff]+")
_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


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
    return Refused(error("too-large", message, fix, Place(str(path))))


def read_pieces(path: Path, limit: int, fix: str) -> Iterator[str]:
    """A program's saved output, in pieces of whole lines, so that its size costs no memory.

    A crash leaves a run of NULs in a log, which counts as the end of a line. A web page or a mail
    leaves no-break spaces in what is copied from it.
    """
    try:
        with path.open("rb") as raw:
            if os.fstat(raw.fileno()).st_size > limit:
                raise too_large(path, limit, fix)
            stream = io.TextIOWrapper(raw, codec_of(raw.peek(200))[0], errors="replace")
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
    text = (
        data.decode(*codec_of(data))
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace("\r", "\n")
    )
    if findings is not None:
        findings.extend(_mixed_encodings(text, path))
    text = _unescape(text).lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a\x00")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        place = Place(str(path), line)
        raise Refused(error("not-text", "this is not a text file", "save it as UTF-8 text", place))
    return text


def _mixed_encodings(text: str, path: Path) -> Iterator[Finding]:
    if not (_ESCAPED.search(text) and (valid := _BEYOND_ASCII.search(text))):
        return
    lines = [n for n, line in enumerate(text.split("\n"), 1) if _ESCAPED.search(line)]
    utf8_line = text.count("\n", 0, valid.start()) + 1
    message = (
        f"this line has bytes that are not UTF-8, though line {utf8_line} has UTF-8 text; "
        "those bytes are read as Windows-1252"
    )
    where = f"line{'s' if len(lines) > 1 else ''} {first_few(lines, 10)}"
    fix = f"retype the special characters on {where}, and save the file as UTF-8"
    yield warning("mixed-encoding", message, fix, Place(str(path), lines[0]))


def codec_of(data: bytes) -> tuple[str, str]:
    """The encoding and error handler with which text is turned back into the same bytes."""
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    head = data[:200]
    if marked:
        return marked, "replace"
    if head.count(0) > len(head) // 4 and bytes(4) not in head:  # a crash leaves NULs in a row
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be", "replace"
    return "utf-8", "surrogateescape"


def _unescape(text: str) -> str:
    return _ESCAPED.sub(
        lambda run: run[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace"), text
    )


def decode(data: bytes) -> str:
    """Whatever is valid UTF-8 is read as that, and only the other bytes as Windows-1252."""
    return _unescape(data.decode(*codec_of(data))).removeprefix("\ufeff")
