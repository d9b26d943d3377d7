"""What `validate --deep` is to run, and on which nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

PATH = "/etc/clustergen/deep-validation.json"
DCGM, NCCL, NCCL_PAIRS, COPY, BURN = "dcgm", "nccl", "nccl_pairs", "copy", "burn"
PROGRAMS = {
    DCGM: "dcgmi",
    NCCL: "all_reduce_perf",
    COPY: "nvbandwidth",
    BURN: "gpu_burn",
    NCCL_PAIRS: "all_reduce_perf",
}


class Target(NamedTuple):
    """Nodes with the same GPUs, which are compared with each other."""

    group: str
    nodes: Sequence[str]
    partition: str
    gpus: int
    tests: Sequence[str]
    floors: Mapping[str, float] = {}  # by test
    waive: Mapping[str, Sequence[str]] = {}  # by node


class DeepPlan(NamedTuple):
    targets: Sequence[Target]
    programs: Mapping[str, str] = PROGRAMS
    tolerance: int = 10  # percent below the median
    dcgm_level: int = 2
    burn_seconds: int = 60
    mpi: str = "pmix"
    drain_for: Sequence[str] = ()

    def minutes(self, test: str) -> int:
        """After which a test counts as hung: about twice what it takes."""
        if test == DCGM:
            return (5, 20, 60, 240)[self.dcgm_level - 1]
        return 5 + self.burn_seconds // 60 if test == BURN else 5

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "targets": [target._asdict() for target in self.targets]}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> DeepPlan:
        return cls(**data)._replace(targets=[Target(**target) for target in data["targets"]])
