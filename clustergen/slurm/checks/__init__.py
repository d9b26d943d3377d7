"""Slurm's rules, checked on a SlurmConfig. A check is a function that yields findings."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.slurm.checks import gres, nodes, partitions, scheduling, topology, values
from clustergen.slurm.config import SlurmConfig


def check_config(config: SlurmConfig) -> Iterator[Finding]:
    for module in (values, nodes, gres, partitions, scheduling, topology):
        for check in module.CHECKS:
            yield from check(config)


# Errors that a cluster can run with: Slurm logs them, corrects them, or drains a node.
_SURVIVABLE = {
    "billing-ambiguous", "conflicting-keys", "cpu-layout", "database-password", "default-account",
    "default-over-limit", "duplicate-address", "gpu-cores-reserve", "gpu-sharing", "gres-cores",
    "gres-count", "gres-links", "gres-not-in-types", "gres-type-numeric", "limits-not-enforced",
    "loopback-address", "needs-accounting", "needs-shared-state", "no-partitions",
    "relative-path", "reserve-too-large", "typed-limit-bypassed", "unknown-gpu-type",
    "unknown-option", "unknown-partition",
}  # fmt: skip


def stops_slurm(finding: Finding) -> bool:
    """Where one code covers both kinds, the message of the fatal kind says that a daemon stops."""
    return finding.code not in _SURVIVABLE or " stops" in finding.message
