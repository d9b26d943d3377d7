"""What the host's own apt sources offer."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from clustergen.findings import Json, Refused, error
from clustergen.node import files
from clustergen.node.programs import output, run


def version_of(package: str) -> str | None:
    """The installed version, or else the one that would be installed."""
    status = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}", package)
    if status.out.startswith("installed "):
        return status.out.split()[1]
    offered = re.search(r"Candidate: (\d\S*)", run("apt-cache", "policy", package).out)
    return offered[1] if offered else None


def with_components(text: str, entry: int, is_deb822: bool, components: Sequence[str]) -> str:
    """apt counts a .list file's entries by line, and a .sources file's by stanza, from 1."""
    if is_deb822:
        pattern = r"(?im)^Components:[^#\n]*?(?=[ \t]*(?:#|$))"
        parts = re.split(r"(\n(?:[ \t]*\n)+)", text)
        index = [n for n, part in enumerate(parts) if re.search(r"(?m)^\w", part)][entry - 1]
    else:
        pattern, parts = r"^[^#\n]*?(?=[ \t]*(?:#|$))", text.splitlines(keepends=True)
        index = entry - 1

    def extended(match: re.Match[str]) -> str:
        return " ".join([match[0], *(c for c in components if c not in match[0].split())])

    parts[index] = re.sub(pattern, extended, parts[index], count=1)
    return "".join(parts)


def enable_components(components: Sequence[str], dry_run: bool) -> Json:
    """Adds them to the entries that give Debian's main, which keeps their mirror and key."""
    layout = "$(ORIGIN)|$(RELEASE)|$(COMPONENT)|$(SOURCESENTRY)"
    listing = output("apt-get", "indextargets", "--format", layout, "Identifier: Packages")
    rows = [line.split("|") for line in listing.splitlines() if line.startswith("Debian|")]
    present = {(suite, component) for _, suite, component, _ in rows}
    changed = False
    for _, suite, _, where in (row for row in rows if row[2] == "main"):
        name, _, entry = where.rpartition(":")
        lacking = [component for component in components if (suite, component) not in present]
        path = Path(name)
        text = with_components(path.read_text(), int(entry), path.suffix == ".sources", lacking)
        changed |= files.put(path, text.encode(), path.stat().st_mode & 0o777, "root", dry_run)
    if not rows:
        message = f"no apt source gives Debian's main, to which {components[0]} could be added"
        raise Refused(error("package-source", message, "add a Debian mirror to apt's sources"))
    unlisted = any((row[1], component) not in present for row in rows for component in components)
    if unlisted and not dry_run:
        output("apt-get", "update", timeout=600)
    return {"changed": changed}


def kernel_headers() -> Json:
    """The running kernel's, if the mirror still has them, and those that follow its updates."""
    running = os.uname().release
    flavour = re.fullmatch(r"[0-9.]+(?:-[0-9]+|\+\w+)-([a-z0-9-]+)", running)
    names = [running, flavour[1] if flavour else "", output("dpkg", "--print-architecture").strip()]
    offered = [f"linux-headers-{name}" for name in names if version_of(f"linux-headers-{name}")]
    following = [package for package in offered if not package.endswith(running)][:1]
    return {"packages": [p for p in offered if p.endswith(running)] + following}
