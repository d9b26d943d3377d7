"""What preflight checks a host against, and the names of Slurm's packages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Json

# By distribution, by part of Slurm, and by build. They come from the roles' variable files.
SlurmPackages = Mapping[str, Mapping[str, Mapping[str, Sequence[str]]]]


class Needs(NamedTuple):
    """The same for every host. What is by group applies to the hosts of that group."""

    release: str
    build: str
    repositories: Sequence[Json]
    packages: Mapping[str, Mapping[str, Sequence[str]]]  # by distribution, and by group
    slurm_packages: SlurmPackages
    services: Mapping[str, int]  # users, with their UIDs
    people: Mapping[str, int]
    peers: Sequence[str]  # names that must resolve, as apply does not write them
    cgroups: bool
    homes: Mapping[str, str]  # by group, the folder over which its hosts mount the homes
    slurm_key: bool = False  # auth/slurm, with a key that the site provides
    firewall: Json | None = None  # its ports, networks and peers
