"""Tells the drains that `apply` made from all others.

Slurm replaces the reason of a drained node whose registration it refuses, as it does when the node
is still on its old files. A record on the controller says that such a drain is ours all the same.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from clustergen import hostlist
from clustergen.findings import Refused
from clustergen.host.core.programs import output
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.slurm import scontrol
from clustergen.host.spec.node_spec import DOWN_REASON, HOLD_REASON, REFUSED_REGISTRATION
from clustergen.host.spec.slurm_state import NodeView

OURS = (HOLD_REASON, DOWN_REASON)
_RECORD = STATE / "drain-reasons.json"


def nodes() -> dict[str, NodeView] | None:
    """As `scontrol.nodes`, with our reason back in the place of Slurm's."""
    views, recorded = scontrol.nodes(), read_json(_RECORD) or {}
    for name, view in (views or {}).items():
        if views and name in recorded and re.fullmatch(REFUSED_REGISTRATION, view.reason):
            views[name] = view._replace(reason=recorded[name])
    return views


def _still_ours() -> dict[str, str]:
    views = nodes()
    if views is None:
        return read_json(_RECORD) or {}
    return {name: view.reason for name, view in views.items() if view.reason.startswith(OURS)}


def drain(names: Sequence[str], reason: str) -> None:
    write_json(_RECORD, {**_still_ours(), **dict.fromkeys(names, reason)})
    where = f"nodename={hostlist.fold(names)}"
    output("scontrol", "update", where, "state=drain", f"reason={reason}")


def lift(names: Sequence[str], state: str) -> None:
    """`state` is undrain or resume."""
    try:
        output("scontrol", "update", f"nodename={hostlist.fold(names)}", f"state={state}")
    except Refused:
        # For a busy node that has not registered since slurmctld started, Slurm lifts the drain
        # and reports an error all the same. scontrol shows such a node as mixed or allocated.
        views = scontrol.nodes() or {}
        if any(name not in views or views[name].flags & {"DRAIN", "DOWN"} for name in names):
            raise
    write_json(_RECORD, _still_ours())
