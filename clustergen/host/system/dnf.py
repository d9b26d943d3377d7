"""dnf and rpm, with the methods of `Apt`."""

from __future__ import annotations

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core.programs import Result, run
from clustergen.host.core.text_files import read_file

_REPOSITORIES = "/etc/yum.repos.d"
_LOCKS = "/etc/dnf/plugins/versionlock.list"


class Dnf:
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

    def refresh(self) -> Result:
        return run("dnf", *self.options, "makecache", "--refresh", timeout=900)

    def spelled(self, wanted: Mapping[str, str | None]) -> list[str]:
        return [f"{name}-{version}" if version else name for name, version in wanted.items()]

    def try_install(self, wanted: Mapping[str, str | None]) -> Result:
        erasing = ["--allowerasing"] if any(wanted.values()) else []
        command = ("dnf", *self.options, "install", "--best", "--assumeno", *erasing)
        result = run(*command, *self.spelled(wanted), timeout=3600)
        return result._replace(status=0) if "Operation aborted" in result.err else result

    def would_bring(self, wanted: Mapping[str, str | None]) -> dict[str, str] | None:
        """NVIDIA's rpms require each other by version, so they bring no other driver."""
        return {name: version for name, version in wanted.items() if version}

    def was_interrupted(self) -> bool:
        """rpm needs no step of its own after that."""
        return False

    def held(self) -> list[str]:
        """None: an install neither overrides a version lock nor lifts it."""
        return []

    def holds(self) -> list[str]:
        return re.findall(r"(?m)^(\S+)-\d+:", read_file(_LOCKS))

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
