"""Runs the steps of a build in a new root of the hosts' system, and checks what they made."""

import collections
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from clustergen.build.source import Source
from clustergen.findings import Refused
from clustergen.sysroot import bootstrap
from clustergen.sysroot.cache import CACHE
from clustergen.sysroot.mirror import apt_options
from clustergen.sysroot.systems import EL, System

# Slurm's configure leaves each of these out, with only a warning, if it lacks a header.
_PLUGINS = {
    "NVML": r"/gpu_nvml\.so",
    "PMIx": r"/mpi_pmix_v\d+\.so",
    "JWT": r"/auth_jwt\.so",
    "cgroup v2": r"/cgroup_v2\.so",
    "pam_slurm_adopt": r"/pam_slurm_adopt\.so",
    "accounting in MariaDB": r"/accounting_storage_mysql\.so",
}
_ENVIRONMENT = ("PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LC_ALL=C.UTF-8")
_PROXIES = ("http_proxy", "https_proxy", "no_proxy")


class Watcher(NamedTuple):
    say: Callable[[str], None]
    compiled: Callable[[int, int], None]  # files so far, and about how many there are


def script_for(system: System) -> Path:
    return Path(__file__).with_name("rpm.sh" if system.family == EL else "deb.sh")


def missing_plugins(contents: str) -> list[str]:
    return [name for name, file in _PLUGINS.items() if not re.search(rf"(?m){file}$", contents)]


def _failed(message: str, log: Path) -> Refused:
    return Refused.of("build-failed", message, f"read {log} for the cause")


def _step(root: Path, step: str, log: IO[str]) -> Iterator[str]:
    """Yields what it prints. Only `prepare` has a network."""
    proxies = [f"{name}={os.environ[name]}" for name in _PROXIES if name in os.environ]
    command = [*bootstrap.ISOLATED, *(() if step == "prepare" else ("--net",))]
    command += ["sh", "-ec", bootstrap.WITH_DEVICES, "sh", str(root), "chroot", str(root)]
    command += ["env", "-i", "--chdir=/build", *_ENVIRONMENT, *proxies, "sh", "build.sh", step]
    last = collections.deque[str](maxlen=6)
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            log.write(line)
            last.append(f"\n    {line.rstrip()[:200]}")
            yield line
    if process.returncode:
        raise _failed(f"the build failed in its step `{step}`:{''.join(last)}", Path(log.name))


def _new_root(system: System, source: Source, root: Path) -> None:
    tools = ("rocky-release", "dnf", "tar", "findutils") if system.family == EL else ("bzip2",)
    bootstrap.install(system, (*tools, "ca-certificates"), root, with_cuda=True)
    (root / "build").mkdir()
    shutil.copyfile(source.path, root / "build/source.tar")
    shutil.copyfile(script_for(system), root / "build/build.sh")
    for name in ("etc/resolv.conf", "etc/hosts"):
        (root / name).unlink(missing_ok=True)
        shutil.copyfile(Path("/", name), root / name)
    if system.family != EL:
        proxies = apt_options("Acquire::http::Proxy", "Acquire::https::Proxy")
        text = "".join(f'{name} "{value}";\n' for name, value in proxies.items())
        (root / "etc/apt/apt.conf.d/50proxy").write_text(text)


def build(system: System, source: Source, output: Path, watcher: Watcher) -> None:
    """Leaves the signed repository in `output`."""
    bootstrap.require(system, with_cuda=True)
    log_path, compiled = CACHE / f"slurm-{system.name}.log", set[str]()
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch, log_path.open("w", 1) as log:
        root = Path(scratch, "root")
        watcher.say(f"1/4: making a clean root of {system.title}")
        _new_root(system, source, root)
        watcher.say(f"2/4: installing the compiler and the headers; the log is {log_path}")
        list(_step(root, "prepare", log))
        watcher.say(f"3/4: compiling Slurm {source.version}")
        for line in _step(root, "compile", log):
            if " -c " in line:
                compiled.update(re.findall(r"([\w-]+\.c)\b", line))
                watcher.compiled(min(len(compiled), source.c_files), source.c_files)
        if lacking := missing_plugins((root / "build/contents.txt").read_text()):
            raise _failed(f"Slurm was built without {', '.join(lacking)}", log_path)
        watcher.say("4/4: signing the repository")
        list(_step(root, "publish", log))
        shutil.copytree(root / "build/out", output, dirs_exist_ok=True)
