"""Adds entries to a cluster.yaml by inserting lines, so that every other byte stays."""

import codecs
import json
import textwrap
from pathlib import Path
from typing import Any

import yaml

from clustergen.findings import Json, Place, Refused
from clustergen.model.dump import to_yaml
from clustergen.textfile import OR_WINDOWS_1252


def _last_line(node: yaml.Node) -> int:
    """A block's own end lies past the comments that belong to whatever follows."""
    if isinstance(node, yaml.CollectionNode) and node.value and not node.flow_style:
        last = node.value[-1]
        return _last_line(last[1] if isinstance(last, tuple) else last)
    return node.end_mark.line - (node.end_mark.column == 0)


def _with_section(text: str, key: str, entries: Json, path: Path) -> str:
    # Only its lines and columns matter here, so this copy is made readable as the loader does.
    readable = (
        text.encode(errors="surrogateescape").decode(errors=OR_WINDOWS_1252).replace("\xa0", " ")
    )
    root: Any = yaml.compose(readable, Loader=yaml.SafeLoader)
    lines = text.removesuffix("\n").split("\n")
    section = to_yaml({key: entries}).rstrip("\n")
    found = next(((name, value) for name, value in root.value if name.value == key), None)
    body = found[1] if found else root
    if getattr(body, "flow_style", False) or getattr(root, "flow_style", False):
        place = Place(str(path), body.start_mark.line + 1)
        fix = "write its entries on lines of their own, or paste in what `discover` prints"
        raise Refused.of("cannot-amend", f"{key} is written with braces", fix, place)
    if not found:
        lines.insert(
            _last_line(root) + 1, textwrap.indent(f"\n{section}", " " * root.start_mark.column)
        )
    else:
        filled = isinstance(body, yaml.MappingNode)
        column = body.value[0][0].start_mark.column if filled else found[0].start_mark.column + 2
        added = textwrap.indent(textwrap.dedent(section.partition("\n")[2]), " " * column)
        lines.insert(_last_line(body) + 1 if filled else found[0].start_mark.line + 1, added)
    return "\n".join(lines) + "\n"


def amended(path: Path, additions: Json) -> bytes:
    """The file with these entries under its top-level keys, in its own encoding and line ends."""
    data = path.read_bytes()
    # Without its BOM, the name of the encoding has the byte order in it.
    codec = (json.detect_encoding(data.lstrip(b"\xef\xbb\xbf\xfe\xff")), "surrogateescape")
    text = data.decode(*codec)
    mark = codecs.BOM_UTF8.decode() if text.startswith("\ufeff") else ""
    line_end = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
    text = text.removeprefix(mark).replace(line_end, "\n")
    for key, entries in additions.items():
        text = _with_section(text, key, entries, path)
    return (mark + text.replace("\n", line_end)).encode(*codec)
