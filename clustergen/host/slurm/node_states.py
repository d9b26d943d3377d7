"""The controller's side of `status`, `drain`, `resume` and `reboot`."""

import contextlib
import re
from collections.abc import Sequence

from clustergen import hostlist
from clustergen.findings import Refused
from clustergen.host.core.programs import output, run
from clustergen.host.core.state import STATE, read_json
from clustergen.host.slurm import drain_reasons, history_folder, scontrol
from clustergen.host.slurm.controller import await_registration
from clustergen.host.spec.cluster_status import ClusterStatus, NodeStatus
from clustergen.host.spec.finding_codes import found

LAST_DEEP_RUN = STATE / "last-deep-validation.json"


def parse(text: str) -> dict[str, NodeStatus]:
    nodes = {}
    for block in scontrol.node_blocks(text):
        ((name, view),) = scontrol.parse_nodes(block).items()
        pairs = dict(reversed(re.findall(r"(\w+)=(\S*)", block)))
        stamp = view.reason and re.search(r"(?m)^\s+Reason=.* \[(\S+)@(\S+)\]$", block)
        since, by = (stamp[2], stamp[1]) if stamp else ("", "")
        started = pairs.get("SlurmdStartTime", "")
        nodes[name] = NodeStatus(view, pairs.get("GresUsed", ""), since, by, started)
    return nodes


def status(timeout: float) -> ClusterStatus:
    shown = run("scontrol", "--all", "--details", "show", "node", timeout=timeout)
    if not shown.ok:
        raise Refused(found("controller-down", f"slurmctld does not answer: {shown.complaint}"))
    jobs, last = scontrol.jobs(), None
    with contextlib.suppress(PermissionError):  # as a user, with a hand-written slurm.conf
        last = read_json(LAST_DEEP_RUN)
    placed = [job for job in jobs if not job.is_pending]
    answering = scontrol.answering(timeout)
    pending, notes = len(jobs) - len(placed), history_folder.notes()
    return ClusterStatus(parse(shown.out), answering, placed, pending, last, notes)


def drain(nodes: Sequence[str], reason: str) -> None:
    """scontrol strips one pair of quotes, so this pair keeps the admin's own."""
    where = f"nodename={hostlist.fold(nodes)}"
    output("scontrol", "update", where, "state=drain", f'reason="{reason}"')


def resume(reasons: dict[str, str]) -> list[str]:
    """Only the nodes that are still out for the reason that the caller saw."""
    views = scontrol.nodes() or {}
    same = [
        node for node, reason in reasons.items() if node in views and views[node].reason == reason
    ]
    down = [node for node in same if views[node].flags & {"DOWN", "FAIL"}]
    for state, names in (("resume", down), ("undrain", [n for n in same if n not in down])):
        if names:
            drain_reasons.lift(names, state)
    # Slurm takes them for silent until it has pinged them again.
    await_registration([node for node in same if "NOT_RESPONDING" not in views[node].flags])
    # The health check may have been quicker.
    back = [n for n in reasons if n in views and not views[n].is_out]
    return list(dict.fromkeys((*same, *back)))
