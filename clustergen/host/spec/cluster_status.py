"""The cluster as its controller has it at one moment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from clustergen.host.spec.slurm_state import Job, NodeView


class NodeStatus(NamedTuple):
    view: NodeView
    gres_used: str = ""
    since: str = ""  # when its reason was set, by the controller's clock
    by: str = ""
    slurmd_started: str = ""


class ClusterStatus(NamedTuple):
    nodes: Mapping[str, NodeStatus]
    answering: Sequence[bool]  # for each controller in turn, whether its slurmctld is up
    jobs: Sequence[Job]  # those that are on a node
    pending: int
    last_deep_run: dict[str, Any] | None = None
    repair_notes: Mapping[str, str] = {}  # by node, why its repair waits or is held
