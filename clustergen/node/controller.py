"""What is done on the controller around a change: guarding its jobs, and settling its nodes."""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path

from clustergen import hostlist
from clustergen.findings import Json, Refused, error
from clustergen.node import daemons, scontrol
from clustergen.node.expected import DOWN_REASON
from clustergen.node.programs import output, run
from clustergen.node.receipts import file_digest


def guard(digests: Mapping[str, str], accept_job_loss: bool) -> Json:
    """Refuses to let a live controller's files change while there are jobs to lose."""
    loaded = daemons.loaded("slurmctld")
    before = loaded or {path: file_digest(path) for path in digests}
    changing = [path for path, digest in digests.items() if before.get(path) != digest]
    if not changing or not Path("/etc/slurm/slurm.conf").exists():
        return {"changing": False}
    if accept_job_loss:
        return {"changing": True}
    what = f"{' and '.join(changing)} would change"
    fix = "wait until the queue is empty, or accept the risk to them with --accept-job-loss "
    fix += "(under ansible-playbook: -e clustergen_accept_job_loss=true)"
    ran_before = loaded or daemons.is_active("slurmctld")
    jobs = run("squeue", "--all", "--noheader", "--format=%i", timeout=30) if ran_before else None
    if jobs and not jobs.ok:
        message = f"{what}, and slurmctld cannot say what jobs exist"
        raise Refused(error("jobs-at-risk", message, fix))
    if jobs and jobs.out.split():
        listed = ", ".join(jobs.out.split()[:20])
        raise Refused(error("jobs-at-risk", f"{what} under jobs {listed}", fix))
    return {"changing": True}


def _await_registration(names: list[str]) -> None:
    deadline = time.monotonic() + daemons.WAIT_SECONDS
    while True:
        views = scontrol.nodes() or {}
        silent = {"UNKNOWN", "NOT_RESPONDING"}
        late = [name for name in names if name not in views or views[name].flags & silent]
        if not late:
            return
        if time.monotonic() > deadline:
            fix = "see `journalctl -u slurmd` there, and open ports 6817 and 6818 between the hosts"
            message = "not registered with slurmctld"
            raise Refused(error("node-unavailable", message, fix, nodes=late))
        time.sleep(0.5)


def converge_nodes(awaited: str, down: Mapping[str, str], dry_run: bool) -> Json:
    """Drains the hosts that the model marks down, and lifts such drains, and only such."""
    changes = []
    for name, view in (scontrol.nodes() or {}).items():
        ours = view.reason.startswith(DOWN_REASON)
        if name in down and (not view.reason or ours) and view.reason != down[name]:
            changes.append([f"nodename={name}", "state=drain", f"reason={down[name]}"])
        elif name not in down and ours:
            changes.append([f"nodename={name}", "state=resume"])
    if not dry_run:
        for change in changes:
            output("scontrol", "update", *change)
        _await_registration(hostlist.expand(awaited))
    return {"changed": bool(changes), "changes": [" ".join(change) for change in changes]}
