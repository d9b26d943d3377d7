"""Reads a model that is split over files into one tree."""

from pathlib import Path

from clustergen.findings import Finding, Place, Refused, error
from clustergen.model import yamltext
from clustergen.model.source import Map, Seq, Source
from clustergen.model.users_csv import add_users
from clustergen.textfile import as_text, read_text

MAX_FILES = 1000


def read_source(path: Path, content: bytes | None = None) -> tuple[Source, list[Finding]]:
    findings: list[Finding] = []
    text = read_text(path, None, findings) if content is None else as_text(content, path, findings)
    data = _parse(text, path, findings)
    source = Source(data, Place(str(path), 1))
    seen = {path.resolve()}
    pending = _named(data, "include", path.parent, findings)
    tables = _named(data, "users_file", path.parent, findings)
    for included, place in pending:  # grows as included files include others
        if included.resolve() in seen or len(seen) >= MAX_FILES:
            message = f"{included} is included a second time, or is past {MAX_FILES} files"
            findings.append(error("repeated-include", message, "include each file once", place))
            continue
        seen.add(included.resolve())
        try:
            part = _parse(read_text(included, place, findings), included, findings)
        except Refused as refusal:
            findings.extend(refusal.findings)
            source.discarded.add(("*",))
            continue
        pending += _named(part, "include", included.parent, findings)
        tables += _named(part, "users_file", included.parent, findings)
        _merge(data, part, findings)
    for table, place in tables:
        try:
            findings.extend(add_users(table, place, data))
        except Refused as refusal:
            findings.extend(refusal.findings)
    return source, findings


def _parse(text: str, path: Path, findings: list[Finding]) -> Map:
    data, mistakes = yamltext.parse(text, str(path))
    if not isinstance(data, Map):
        message = "the file is not a map of keys and values"
        fix = "write it as `clustergen init` does"
        raise Refused.of("yaml-syntax", message, fix, Place(str(path), 1))
    findings.extend(mistakes)
    return data


def _named(data: Map, key: str, folder: Path, findings: list[Finding]) -> list[tuple[Path, Place]]:
    """Takes a key that names files out of the data. A name may be a pattern, as nodes/*.yaml."""
    if key not in data:
        return []
    value, place = data.pop(key), data.places.pop(key)
    entries = zip(value, value.places, strict=True) if isinstance(value, Seq) else [(value, place)]
    files = []
    for name, at in entries:
        if not isinstance(name, str) or not name or not name.isprintable():
            findings.append(error("bad-value", f"{key} takes file names", "list them", at))
            continue
        path = folder / name
        matches = sorted(path.parent.glob(path.name.replace("**", "*"))) if "*" in path.name else []
        files += [(match, at) for match in matches if not match.name.startswith(".")] or [
            (path, at)
        ]
    return files


def _merge(whole: Map, part: Map, findings: list[Finding]) -> None:
    for key, value in part.items():
        present = whole.get(key, "")
        if isinstance(present, Map) and isinstance(value, Map):
            _merge(present, value, findings)
        elif present == "":
            whole.put(key, value, part.places[key])
        elif value not in ("", present):
            message = f"{key!r} is set differently at {whole.places[key]}"
            findings.append(error("repeated-key", message, "set it in one file", part.places[key]))
