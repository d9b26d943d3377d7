"""Slurm's source: fetches a release from SchedMD, and reads what a tarball holds."""

import hashlib
import http.client
import os
import re
import tarfile
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Place, Refused
from clustergen.rendering.saving import save
from clustergen.sysroot.cache import CACHE

_DOWNLOADS = "https://download.schedmd.com/slurm"
_BY_HAND = "download the tarball yourself, and pass it with --source"


class Source(NamedTuple):
    path: Path
    version: str
    sha256: str
    has_debian_packaging: bool
    c_files: int  # by which a build's progress is told


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def read(path: Path) -> Source:
    names, meta, fix = [], b"", "pass a tarball of SchedMD's, such as slurm-24.11.5.tar.bz2"
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                names.append(member.name.partition("/")[2])
                if names[-1] == "META" and (stream := archive.extractfile(member)):
                    meta = stream.read(2**16)
    except (tarfile.TarError, EOFError, OSError) as problem:
        cause = getattr(problem, "strerror", None) or "it is no tarball, or is cut off"
        message = f"cannot read Slurm's source: {cause}"
        raise Refused.of("slurm-source", message, fix, Place(str(path))) from None
    version = re.search(rb"(?m)^\s*Version:\s*(\d\d\.\d\d\.\d+)", meta)
    if not version or "slurm.spec" not in names:
        message = "this is not Slurm's source: its top folder has no META and slurm.spec"
        raise Refused.of("slurm-source", message, fix, Place(str(path)))
    c_files = len({Path(n).name for n in names if n.startswith("src/") and n.endswith(".c")})
    return Source(path, version[1].decode(), sha256_of(path), "debian/rules" in names, c_files)


def _download(name: str) -> bytes:
    url = f"{os.environ.get('CLUSTERGEN_SLURM_MIRROR', _DOWNLOADS).rstrip('/')}/{name}"
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            return bytes(response.read())
    except (OSError, ValueError, http.client.HTTPException) as problem:
        message = f"cannot fetch {url}: {getattr(problem, 'reason', problem)}"
        raise Refused.of("slurm-source", message, _BY_HAND) from None


def newest(checksums: str, release: str) -> tuple[str, str]:
    """The name and the checksum of a release's latest version. Release candidates do not count."""
    line = (
        rf"(?m)^([0-9a-f]{{64}}) [ *](slurm-{re.escape(release)}\.(\d+)(?:-(\d+))?\.tar\.bz2)\s*$"
    )
    found = re.findall(line, checksums)
    if not found:
        message = f"SchedMD's list of checksums has no version of Slurm {release}"
        raise Refused.of("slurm-source", message, _BY_HAND)
    checksum, name, *_ = max(found, key=lambda one: (int(one[2]), int(one[3] or 1)))
    return name, checksum


def fetch(release: str, say: Callable[[str], None]) -> Path:
    name, checksum = newest(_download("SHA256").decode(errors="replace"), release)
    path = CACHE / name
    if not path.exists() or sha256_of(path) != checksum:
        say(f"downloading {name}")
        content = _download(name)
        if hashlib.sha256(content).hexdigest() != checksum:
            message = f"{name} does not have the checksum that SchedMD lists, and was not used"
            raise Refused.of("slurm-source", message, f"try again, or {_BY_HAND}")
        CACHE.mkdir(parents=True, exist_ok=True)
        save(path, content)
    return path
