"""The commands that only look. What a compute node's probe does not need is imported late."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence

from clustergen.findings import Json, Refused, has_errors
from clustergen.host.core.programs import run
from clustergen.host.hardware import probe as hardware
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.system import membership


def probe(
    timeout: float,
    expected: Json | None,
    slurm_user: str,
    peers: Sequence[str],
    controller: bool,
    with_reservations: bool = False,
) -> Json:
    seen = hardware.probe(timeout, NodeSpec.from_json(expected) if expected else None)
    member = membership.read(slurm_user, peers)
    reply: Json = {"seen": seen.to_json(), "membership": member._asdict()}
    if controller and member.has_slurm:
        from clustergen.host.slurm import reservations, scontrol

        views = scontrol.settled_nodes(timeout=timeout)
        reply["nodes"] = views and {name: view._asdict() for name, view in views.items()}
        reply["answering"] = scontrol.answering(timeout) if views and len(peers) > 1 else []
        reply["settings"] = views and scontrol.settings(timeout)
        if views and with_reservations:
            reply["reservations"] = [one.name for one in scontrol.reservations()]
            reply["local_time"] = reservations.local_time()
    return {**reply, "time": time.time()}


def validate(node: str, expected: str, timeout: float) -> Json:
    from clustergen.host.hardware.checks import compare

    declared = NodeSpec.from_json(json.loads(expected))
    seen = hardware.probe(timeout, declared)
    findings = compare.compare(node, declared, seen, time.strftime("%Y-%m-%d"))
    if has_errors(findings):
        raise Refused(*findings)
    return {"findings": [finding.to_json() for finding in findings]}


def jobs_on(node: str, expected: Json) -> Json:
    from clustergen.host.slurm import holders

    return {"holders": holders.of_node(node, NodeSpec.from_json(expected))}


def fabric(adapter: str, port: int, timeout: float) -> Json:
    """The InfiniBand subnet, as it is seen from one port."""
    result = run("ibnetdiscover", "--Ca", adapter, "--Port", str(port), timeout=timeout)
    return {"text": result.out if result.ok else "", "complaint": result.complaint}
