"""Slurm's rules, checked on a SlurmConfig. A check is a function that yields findings."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.slurm.checks import gres, nodes, partitions, scheduling, topology, values
from clustergen.slurm.config import SlurmConfig


def check_config(config: SlurmConfig) -> Iterator[Finding]:
    for module in (values, nodes, gres, partitions, scheduling, topology):
        for check in module.CHECKS:
            yield from check(config)
