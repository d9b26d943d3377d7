"""apt and dpkg."""

from __future__ import annotations

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core.programs import Result, output, run

_OURS = "/etc/apt/sources.list.d/clustergen.sources"
_PREFERRED = "/etc/apt/preferences.d/clustergen"
_INSTALL = ("install", "-qqy", "--no-install-recommends", "--allow-change-held-packages")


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


def _stanza(repository: Json, codename: str) -> str:
    suite = repository["suite"] or codename
    lines = ["Types: deb", f"URIs: {repository['url']}", f"Suites: {suite}"]
    if not suite.endswith("/"):
        lines.append(f"Components: {' '.join(repository['components'] or ['main'])}")
    if repository["key"]:
        lines += ["Signed-By:", *(f" {x.strip() or '.'}" for x in repository["key"].splitlines())]
    return "".join(f"{line}\n" for line in lines)


class Apt:
    def __init__(self, *options: str) -> None:
        self.options = options

    def installed(self, names: Sequence[str]) -> dict[str, str]:
        """The versions of those that are installed. A name may be a pattern."""
        layout = "--showformat=${Package} ${db:Status-Status} ${Version}\\n"
        text = run("dpkg-query", "--show", layout, *names).out if names else ""
        return dict(re.findall(r"(?m)^(\S+) installed (\S+)$", text))

    def offered(self, name: str) -> list[str]:
        """The version that would be installed, then the others, newest first."""
        text = run("apt-cache", *self.options, "policy", name, timeout=300).out
        listed = re.findall(r"(?m)^(?:  Candidate:| {4}| \*{3}) (\d\S*)", text)
        return list(dict.fromkeys(listed)) if text.startswith(f"{name}:") else []

    def refresh(self) -> Result:
        return run("apt-get", *self.options, "-qq", "update", timeout=900)

    def spelled(self, wanted: Mapping[str, str | None]) -> list[str]:
        return [f"{name}={version}" if version else name for name, version in wanted.items()]

    def try_install(self, wanted: Mapping[str, str | None]) -> Result:
        """Changes nothing. Without a version, a package that is there would be upgraded."""
        downgrades = ["--allow-downgrades"] if any(wanted.values()) else []
        command = ("apt-get", *self.options, *_INSTALL, "--simulate", *downgrades)
        return run(*command, *self.spelled(wanted), timeout=3600)

    def would_bring(self, wanted: Mapping[str, str | None]) -> dict[str, str] | None:
        """All that these need, whatever is installed now. None if they cannot go together."""
        bare = ("-oDir::State::status=/dev/null", "-oDir::Cache::pkgcache=")
        trial = Apt(*self.options, *bare).try_install(wanted)
        return dict(re.findall(r"(?m)^Inst (\S+) \((\S+)", trial.out)) if trial.ok else None

    def was_interrupted(self) -> bool:
        return any(Path("/var/lib/dpkg/updates").glob("*"))

    def holds(self) -> list[str]:
        return self.held()

    def held(self) -> list[str]:
        """The packages whose hold an install would override, and lift."""
        return output("apt-mark", "showhold").split()

    def repository_files(self, wanted: Sequence[Json], codename: str) -> dict[str, str | None]:
        from urllib.parse import urlsplit  # slow to import, and `plan` does not need it

        hosts = dict.fromkeys(urlsplit(repository["url"]).hostname or "" for repository in wanted)
        pins = (f'Package: *\nPin: origin "{host}"\nPin-Priority: 600\n' for host in hosts)
        return {
            _OURS: "\n".join(_stanza(repository, codename) for repository in wanted) or None,
            f"{_PREFERRED}-repositories": "\n".join(pins) or None,
        }

    def component_files(self, components: Sequence[str]) -> dict[str, str]:
        """Adds them to the entries that give Debian's main, which keeps their mirror and key."""
        layout = "$(ORIGIN)|$(RELEASE)|$(COMPONENT)|$(SOURCESENTRY)"
        listing = output("apt-get", "indextargets", "--format", layout, "Identifier: Packages")
        rows = [line.split("|") for line in listing.splitlines() if line.startswith("Debian|")]
        present = {(suite, component) for _, suite, component, _ in rows}
        texts: dict[str, str] = {}
        for _, suite, _, where in (row for row in rows if row[2] == "main"):
            name, _, entry = where.rpartition(":")
            lacking = [component for component in components if (suite, component) not in present]
            if lacking and name != _OURS:
                text = texts.get(name) or Path(name).read_text("utf-8", "surrogateescape")
                texts[name] = with_components(text, int(entry), name.endswith(".sources"), lacking)
        return texts

    @contextlib.contextmanager
    def with_trial_sources(self, files: Mapping[str, str | None]) -> Iterator[Apt]:
        """An apt that has these files, in a scratch copy of its settings and lists."""
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o755)
            shutil.copytree("/etc/apt", f"{scratch}/etc/apt", ignore_dangling_symlinks=True)
            Path(scratch, "lists/partial").mkdir(parents=True)
            for path in Path("/var/lib/apt/lists").glob("*_*"):
                shutil.copy2(path, f"{scratch}/lists")
            for name, text in files.items():
                Path(scratch + name).write_text(text or "", "utf-8", "surrogateescape")
            folders = {"Etc": "/etc/apt", "State::Lists": "/lists", "Cache": ""}
            yield Apt(*(f"-oDir::{key}={scratch}{path}" for key, path in folders.items()))
