"""The systems for which a clean root can be made: for a lab's hosts, or to build Slurm in."""

from typing import NamedTuple

from clustergen.findings import BadUsage, did_you_mean

DEBIAN, UBUNTU, EL = "debian", "ubuntu", "el"


class System(NamedTuple):
    name: str  # as `Distribution.system` gives it on a host
    title: str
    suite: str  # for dnf, the release's number
    slurm: str | None  # the release in its own packages, if clustergen supports that

    @property
    def family(self) -> str:
        return self.name.partition("-")[0]


SYSTEMS = {
    system.name: system
    for system in (
        System("debian-12", "Debian 12", "bookworm", "22.05"),
        System("debian-13", "Debian 13", "trixie", "24.11"),
        System("debian-testing", "Debian testing", "forky", "26.05"),
        System("ubuntu-22.04", "Ubuntu 22.04", "jammy", None),
        System("ubuntu-24.04", "Ubuntu 24.04", "noble", "23.11"),
        System("el-9", "Rocky Linux 9", "9", "22.05"),
    )
}
BY_SUITE = {system.suite: system for system in SYSTEMS.values()}
# Names that an admin may well try.
_ALIASES = {f"{name}-9": "el-9" for name in ("rocky", "almalinux", "alma", "rhel")} | {
    "el9": "el-9",
    **{suite: system.name for suite, system in BY_SUITE.items() if system.family != EL},
}


def named(name: str) -> System:
    known = SYSTEMS.get(_ALIASES.get(name.lower(), name.lower()))
    if not known:
        fix = did_you_mean(name, list(SYSTEMS), f"use one of {', '.join(SYSTEMS)}")
        raise BadUsage.of("bad-usage", f"--system {name} is not known", fix)
    return known
