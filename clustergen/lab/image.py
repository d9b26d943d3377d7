"""What the lab builds once and keeps: bare roots of its systems, and the simulated NVML."""

from collections.abc import Callable, Sequence
from pathlib import Path

from clustergen.lab.host.machine import DRIVER
from clustergen.sysroot import bootstrap
from clustergen.sysroot.bootstrap import run as _run
from clustergen.sysroot.cache import CACHE, cached
from clustergen.sysroot.mirror import apt_sources, dnf_repositories
from clustergen.sysroot.systems import BY_SUITE, DEBIAN, EL, SYSTEMS, System

SUITES = {str(one.slurm): one.suite for one in SYSTEMS.values() if one.family == DEBIAN}
LIBRARY = f"libnvidia-ml.so.{DRIVER}"
CORES = "cores.so"
_SOURCES = Path(__file__).with_name("host")
# A server as its installer leaves it, less the kernel.
_SERVER = ("systemd", "dbus", "openssh-server", "sudo", "python3")
_WITH_APT = ("systemd-sysv", "python3-apt", "mount", "procps", "iproute2", "login", "netbase")
_WITH_DNF = ("rocky-release", "dnf", "util-linux", "procps-ng", "iproute", "hostname", "tar")
# With these too, a host is as after a first `apply` of other files: tests save a minute a lab.
BESIDE_SLURM = ("munge", "mariadb-server", "logrotate", "age")
_DAEMONS = ("slurmd", "slurmctld", "slurmdbd")
SLURM_PACKAGES = ("slurm-client", *_DAEMONS, "libpam-slurm-adopt", *BESIDE_SLURM)
_SLURM_RPMS = ("slurm", *(f"slurm-{daemon}" for daemon in _DAEMONS), *BESIDE_SLURM)
_NOT_IN_AN_IMAGE = (
    "etc/ssh/ssh_host_*",
    "etc/munge/munge.key",
    "etc/systemd/system/*.wants/slurm*",
    "etc/systemd/system/*.wants/munge*",
)


def slurm_packages(system: System) -> Sequence[str]:
    return _SLURM_RPMS if system.family == EL else SLURM_PACKAGES


def root(suite: str, extra: Sequence[str] = (), say: Callable[[str], None] = print) -> Path:
    system = BY_SUITE[suite]
    packages = (*_SERVER, *(_WITH_DNF if system.family == EL else _WITH_APT), *extra)
    sources = dnf_repositories(False) if system.family == EL else apt_sources(system)

    def build(draft: Path) -> None:
        bootstrap.require(system)
        say(f"building the image of {system.title}, which is then kept in {CACHE}")
        bootstrap.install(system, packages, draft)
        for path in [path for pattern in _NOT_IN_AN_IMAGE for path in draft.glob(pattern)]:
            path.unlink()

    return cached(system.name, (sorted(packages), sources), build)


def _compile(folder: Path) -> None:
    command = ("cc", "-std=c99", "-O1", "-shared", "-fPIC")
    _run(*command, "-Wl,-soname,libnvidia-ml.so.1", "-o", folder / LIBRARY, _SOURCES / "nvml.c")
    (folder / "libnvidia-ml.so.1").symlink_to(LIBRARY)
    _run(*command, "-o", folder / CORES, _SOURCES / "cores.c")


def library() -> Path:
    """The folder with the simulated NVML and the simulated cores."""
    return cached("nvml", [path.read_bytes() for path in sorted(_SOURCES.glob("*.c"))], _compile)
