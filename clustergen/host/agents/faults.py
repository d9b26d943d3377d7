"""What an admin's commands do on a node about its faults."""

from collections.abc import Sequence

from clustergen.findings import Finding
from clustergen.host.agents import health
from clustergen.host.hardware import history_files, probe
from clustergen.host.spec.node_spec import NodeSpec


def drain(node: str, faults: Sequence[Finding], expected: NodeSpec) -> health.Acted:
    """As the health check would, which then also resumes the node."""
    acted = health.act(node, faults, expected)
    health.logged(acted.log)
    return acted


def forget(expected: NodeSpec, timeout: float) -> None:
    """The Xids and the counters' rises so far. What is wrong at this moment is found again."""
    history = probe.probe(timeout, expected).history
    history_files.save(history._replace(xids=(), rises=(), episodes=(), outages=()))
    health.logged(["an admin has cleared the history of faults"])
