"""dnf and rpm, with the methods of `Apt`."""

from __future__ import annotations

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core.programs import Result, output, run
from clustergen.host.core.text_files import read_file

_REPOSITORIES = "/etc/yum.repos.d"
_LOCKS = "/etc/dnf/plugins/versionlock.list"


class Dnf:
    FAILURES = (
        ("install", r"^Error: Transaction (failed|test error)"),
        ("lock", r"transaction lock|Failed to obtain .*lock|already locked"),
        ("network", r"Error downloading packages|Failed to download|Curl error"),
        ("lists", r"Unable to find a match|^ *Problem( \d+)?: "),
    )

    def __init__(self, *options: str) -> None:
        self.options = ("--quiet", "--setopt=install_weak_deps=False", *options)

    def installed(self, names: Sequence[str]) -> dict[str, str]:
        layout = "%{NAME} %{VERSION}-%{RELEASE}\\n"
        text = run("rpm", "--query", "--all", "--queryformat", layout, *names).out if names else ""
        return dict(re.findall(r"(?m)^(\S+) (\S+)$", text))

    def offered(self, name: str) -> list[str]:
        query = ("repoquery", "--disableplugin=versionlock", "--queryformat=%{version}-%{release}")
        versions = set(run("dnf", *self.options, *query, name, timeout=600).out.split())
        return sorted(versions, key=lambda v: list(map(int, re.findall(r"\d+", v))), reverse=True)

    def lists(self) -> dict[Path, float]:
        indexes = Path("/var/cache/dnf").glob("*/repodata/repomd.xml")
        return {path: path.lstat().st_mtime for path in indexes}

    def refresh(self) -> Result:
        return run("dnf", *self.options, "makecache", "--refresh", timeout=900)

    def install(
        self,
        wanted: Mapping[str, str | None],
        pretend: bool = False,
        conflicting: Sequence[str] = (),
    ) -> Result:
        names = [f"{name}-{version}" if version else name for name, version in wanted.items()]
        # dnf erases only for a declared conflict. rpm refuses where another package needs this one.
        for name in conflicting if not pretend else ():
            run("rpm", "--erase", name, timeout=600)
        command = ["env", "SYSTEMD_OFFLINE=1", "dnf", *self.options, "install", "--best", *names]
        command += ["--allowerasing"] * bool(conflicting or any(wanted.values()))
        result = run(*command, "--assumeno" if pretend else "--assumeyes", timeout=3600)
        resolved = pretend and "Operation aborted" in result.err
        return result._replace(status=0) if resolved else result

    def would_bring(self, wanted: Mapping[str, str | None]) -> dict[str, str] | None:
        """NVIDIA's rpms require each other by version, so they bring no other driver."""
        return {name: version for name, version in wanted.items() if version}

    def was_interrupted(self) -> bool:
        """rpm needs no step of its own after that."""
        return False

    def held(self) -> list[str]:
        """None: an install neither overrides a version lock nor lifts it."""
        return []

    def hold(self, names: Sequence[str], held: bool = True) -> bool:
        now = re.findall(r"(?m)^(\S+)-\d+:", read_file(_LOCKS))
        due = [name for name in names if (name in now) != held]
        if due:
            output("dnf", "versionlock", "add" if held else "delete", *due, timeout=600)
        return bool(due)

    def preference(self, patterns: Sequence[str], version: str) -> dict[str, str]:
        """None is needed: dnf solves for the versions that a package requires."""
        return {}

    def repository_files(self, wanted: Sequence[Json], codename: str) -> dict[str, str | None]:
        """As hotfixes, a repository's packages are on offer with no module stream enabled."""
        files: dict[str, str | None] = {}
        sections = []
        for repository in wanted:
            name = f"clustergen-{repository['name']}"
            text = f"[{name}]\nname={name}\nbaseurl={repository['url']}\n"
            text += "gpgcheck=1\npriority=50\nmodule_hotfixes=1\n"
            if repository["key"]:
                files[f"/etc/pki/rpm-gpg/{name}"] = repository["key"]
                text += f"gpgkey=file:///etc/pki/rpm-gpg/{name}\n"
            sections.append(text)
        return {**files, f"{_REPOSITORIES}/clustergen.repo": "\n".join(sections) or None}

    def component_files(self, components: Sequence[str]) -> dict[str, str]:
        return {}

    @contextlib.contextmanager
    def with_trial_sources(self, files: Mapping[str, str | None]) -> Iterator[Dnf]:
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(_REPOSITORIES, scratch, dirs_exist_ok=True)
            for name, text in files.items():
                Path(scratch, Path(name).name).write_text(text or "")
            yield Dnf(f"--setopt=reposdir={scratch}")
