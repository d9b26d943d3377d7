"""Installs a system into an empty folder, with mmdebstrap or dnf."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from clustergen.findings import Refused
from clustergen.sysroot import mirror
from clustergen.sysroot.systems import DEBIAN, EL, SYSTEMS, UBUNTU, System

# In namespaces of its own, a program's mounts and children end with it however it ends.
ISOLATED = ("setpriv", "--pdeathsig=KILL", "unshare", "-mpf", "--kill-child", "--mount-proc")
KEYRINGS = {
    DEBIAN: (Path("/usr/share/keyrings/debian-archive-keyring.gpg"), "debian-archive-keyring"),
    UBUNTU: (Path("/usr/share/keyrings/ubuntu-archive-keyring.gpg"), "ubuntu-keyring"),
}
REPOSITORIES = "etc/yum.repos.d/mirrors.repo"
# dnf mounts nothing, and the packages' scripts need these two.
WITH_DEVICES = (
    'root=$1; shift; mkdir -p "$root/dev" "$root/proc"; mount --rbind /dev "$root/dev"; '
    'mount -t proc proc "$root/proc"; exec "$@"'
)


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        said = "".join(f"\n    {line}" for line in done.stderr.splitlines()[-8:])
        fix = "fix the cause that is named here, and run the command again"
        name = next((word for word in ("mmdebstrap", "dnf") if word in command), command[0])
        raise Refused.of("lab-failed", f"{name} failed:{said}", fix)


def require(system: System, with_cuda: bool = False) -> None:
    """Refuses at once what would fail later."""
    mirror.require_reachable(system, with_cuda)
    tool = "dnf" if system.family == EL else "mmdebstrap"
    lacking = [] if shutil.which(tool) else [tool]
    if system.family != EL and not KEYRINGS[system.family][0].exists():
        lacking.append(KEYRINGS[system.family][1])
    if lacking:
        message = f"a root of {system.title} needs {' and '.join(lacking)} on this machine"
        raise Refused.of("lab-unavailable", message, f"install {' '.join(lacking)}")


def _with_dnf(system: System, packages: Sequence[str], root: Path, with_cuda: bool) -> None:
    text = "\n".join(
        f"[{name}]\nname={name}\nbaseurl={url}\ngpgcheck=1\ngpgkey={key}\n"
        for name, (url, key) in mirror.dnf_repositories(with_cuda).items()
    )
    with tempfile.TemporaryDirectory() as home:
        Path(home, "mirrors.repo").write_text(text)
        Path(home, ".rpmmacros").write_text("%_dbpath /var/lib/rpm\n")  # Debian's is in $HOME
        options = [f"--installroot={root}", f"--releasever={system.suite}", "--assumeyes"]
        options += [f"--setopt=reposdir={home}", "--setopt=install_weak_deps=False", "--nodocs"]
        dnf = ("env", f"HOME={home}", "dnf", *options, "install", *packages)
        run(*ISOLATED, "sh", "-ec", WITH_DEVICES, "sh", root, *dnf)
    shutil.rmtree((root / REPOSITORIES).parent, ignore_errors=True)  # they name other mirrors
    (root / REPOSITORIES).parent.mkdir(parents=True)
    (root / REPOSITORIES).write_text(text)


def _with_mmdebstrap(system: System, packages: Sequence[str], root: Path, keys: Path) -> None:
    options = mirror.apt_options("Acquire::Check-Valid-Until", "Acquire::Check-Date")
    arguments = [
        "--variant=apt",
        f"--keyring={keys}",
        f"--include={','.join(packages)}",
        *(f'--aptopt={name} "{value}"' for name, value in options.items()),
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/man/*",
        "--dpkgopt=force-unsafe-io",
        "--skip=cleanup/apt",  # with its package lists, a host's first apt run takes seconds
        '--customize-hook=rm -f "$1"/var/cache/apt/archives/*.deb',
    ]
    run(*ISOLATED, "mmdebstrap", *arguments, system.suite, root, *mirror.apt_sources(system))


def unpack(system: System, packages: Sequence[str], root: Path) -> None:
    """Only the packages' files. No script of theirs runs, so this needs no root."""
    options = mirror.apt_options("Acquire::Check-Valid-Until", "Acquire::Check-Date")
    arguments = ["--variant=extract", "--mode=chrootless", "--skip=check/chrootless"]
    arguments += [f'--aptopt={name} "{value}"' for name, value in options.items()]

    def extract(its: System, names: Sequence[str], folder: Path, keys: Path) -> None:
        chosen = (f"--keyring={keys}", f"--include={','.join(names)}", its.suite)
        run("mmdebstrap", *arguments, *chosen, folder, *mirror.apt_sources(its))

    keyring, package = KEYRINGS[system.family]
    with tempfile.TemporaryDirectory() as newer:  # testing's key is newer than a stable system's
        extract(SYSTEMS["debian-13"], [package], Path(newer), keyring.parent)
        extract(system, packages, root, newer / keyring.parent.relative_to("/"))


def install(system: System, packages: Sequence[str], root: Path, with_cuda: bool = False) -> None:
    if system.family == EL:
        _with_dnf(system, packages, root, with_cuda)
        return
    keys = KEYRINGS[system.family][0].parent
    with tempfile.TemporaryDirectory() as newer:
        if system.suite == "forky":  # its key is newer than an old system's keyring
            _with_mmdebstrap(SYSTEMS["debian-13"], [KEYRINGS[DEBIAN][1]], Path(newer), keys)
            keys = newer / keys.relative_to("/")
        _with_mmdebstrap(system, packages, root, keys)
