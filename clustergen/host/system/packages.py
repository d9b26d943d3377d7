"""The host's own package manager, for what Ansible's `package` cannot ask."""

from typing import Union

from clustergen.host.core.programs import Result
from clustergen.host.system import distribution
from clustergen.host.system.apt import Apt
from clustergen.host.system.dnf import Dnf

Manager = Union[Apt, Dnf]


def manager() -> Manager:
    return Apt() if distribution.current().values["system"]["manager"] == "apt" else Dnf()


def last_words(result: Result) -> str:
    lines = [line.strip() for line in f"{result.out}\n{result.err}".splitlines() if line.strip()]
    return "".join(f"\n    {line[:200]}" for line in lines[-8:])
