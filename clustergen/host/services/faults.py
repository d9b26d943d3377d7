"""What an admin's commands do on a node about its faults."""

from __future__ import annotations

from collections.abc import Sequence

from clustergen.findings import Finding, Json
from clustergen.host.hardware import history_files, probe
from clustergen.host.services import health
from clustergen.host.spec.node_spec import NodeSpec


def drain(node: str, findings: Sequence[Json], expected: Json) -> Json:
    """As the health check would, which then also resumes the node."""
    faults = list(map(Finding.from_json, findings))
    return health.logged(health.act(node, faults, NodeSpec.from_json(expected)))


def forget(expected: Json, timeout: float) -> Json:
    """The Xids and the counters' rises so far. What is wrong at this moment is found again."""
    history = probe.probe(timeout, NodeSpec.from_json(expected)).history
    history_files.save(history._replace(xids=(), rises=(), episodes=(), outages=()))
    return health.logged(["an admin has cleared the history of faults"])
