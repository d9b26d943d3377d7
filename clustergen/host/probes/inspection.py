"""The commands that only look. What a compute node's probe does not need is imported late."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Json, Refused, has_errors
from clustergen.host.hardware import probe as hardware
from clustergen.host.spec.hardware_facts import HardwareFacts
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.slurm_state import NodeView
from clustergen.host.system import membership
from clustergen.host.system.membership import Membership


class Report(NamedTuple):
    seen: HardwareFacts
    membership: Membership
    clock: float = 0  # the host's time, which `survey` turns into seconds ahead of this machine
    views: Mapping[str, NodeView] | None = None  # a controller's, if it answers
    settings: Mapping[str, str] | None = None
    answering: Sequence[bool] = ()  # for each controller in turn, whether its slurmctld is up
    reservations: Sequence[str] | None = None  # their names, if it was asked
    local_time: str = ""


def probe(
    timeout: float,
    expected: NodeSpec | None,
    slurm_user: str,
    peers: Sequence[str],
    is_controller: bool,
    with_reservations: bool = False,
) -> Report:
    report = Report(hardware.probe(timeout, expected), membership.read(slurm_user, peers))
    if is_controller and report.membership.has_slurm:
        from clustergen.host.slurm import reservations, scontrol

        if views := scontrol.settled_nodes(timeout=timeout):
            answering = scontrol.answering(timeout) if len(peers) > 1 else []
            settings = scontrol.settings(timeout)
            report = report._replace(views=views, answering=answering, settings=settings)
        if views and with_reservations:
            names = [one.name for one in scontrol.reservations()]
            report = report._replace(reservations=names, local_time=reservations.local_time())
    return report._replace(clock=time.time())


def validate(node: str, expected: str, timeout: float) -> Json:
    from clustergen.host.hardware.checks import compare

    declared = NodeSpec.from_json(json.loads(expected))
    seen = hardware.probe(timeout, declared)
    findings = compare.compare(node, declared, seen, time.strftime("%Y-%m-%d"))
    if has_errors(findings):
        raise Refused(*findings)
    return {"findings": [finding.to_json() for finding in findings]}
