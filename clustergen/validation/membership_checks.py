"""What ties each host to the cluster, compared with the controller. Pure."""

from collections.abc import Iterator, Mapping, Sequence

from clustergen.findings import Cause, Finding
from clustergen.host.probes.inspection import Report
from clustergen.host.spec import repairs
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_spec import DOWN_REASON, HEALTH_REASON, HOLD_REASON
from clustergen.host.spec.slurm_state import NodeView
from clustergen.host.system.membership import is_loopback
from clustergen.slurm.config import NodeLine, SlurmConfig, gres_amounts

_SKEW_SECONDS = 60  # munge's credentials last five minutes
# Shown by `scontrol show config` as they were written, but for letter case and order.
_COMPARED = ("ClusterName", "SelectType", "GresTypes", "HealthCheckProgram", "PriorityType")


def names(report: Report, hostname: str, peers: Sequence[str], alone: bool) -> Iterator[Finding]:
    member = report.membership
    short = member.hostname.partition(".")[0]
    if hostname not in (member.hostname, short):
        yield found("host-name", f"the host calls itself {member.hostname}, not {hostname}")
    if alone or not member.has_slurm:  # apply writes the declared addresses
        return
    if is_loopback(member.addresses.get(short, ())):
        yield found("name-loopback", "the host's own name resolves to a loopback address")
    for peer in (peer for peer in peers if peer not in (short, member.hostname)):
        if not member.addresses[peer]:
            yield found("name-resolution", f"{peer} does not resolve here")
        elif is_loopback(member.addresses[peer]):
            yield found("name-resolution", f"{peer} resolves to a loopback address here")


def clock(skew: float) -> Iterator[Finding]:
    if abs(skew) > _SKEW_SECONDS:
        way = "ahead of" if skew > 0 else "behind"
        yield found("clock-skew", f"the clock is {abs(skew) / 60:.0f} min {way} the controller's")


def against_controller(report: Report, controller: Report | None) -> Iterator[Finding]:
    member = report.membership
    if not member.has_slurm:
        yield found("slurm-absent", "Slurm is not installed, so only the hardware was compared")
    if member.munge_error:
        yield found("munge-down", member.munge_error)
    if not controller:
        return
    yield from clock(report.clock - controller.clock)
    theirs = controller.membership
    if member.has_slurm and theirs.has_slurm:
        if member.slurm_uid != theirs.slurm_uid:
            message = f"SlurmUser has UID {member.slurm_uid}; the controller has {theirs.slurm_uid}"
            yield found("uid-mismatch", message)
        if member.conf_digest != theirs.conf_digest:
            state = "differs from the controller's" if member.conf_digest else "is missing"
            yield found("config-differs", f"slurm.conf {state}")


def view_of_node(line: NodeLine, view: NodeView | None) -> Iterator[Finding]:
    if view is None:
        yield found("controller-view", "the running controller does not know this node")
        return
    wanted, there = (
        gres_amounts(side, line) for side in (line.items("Gres"), view.gres.split(","))
    )
    for what, declared, seen, same in (
        ("CPUs", line.layout.cpus, view.cpus, line.layout.cpus == view.cpus),
        (
            "RealMemory",
            line.text("RealMemory"),
            view.memory,
            line.number("RealMemory") in (None, view.memory),
        ),
        ("Gres", line.text("Gres", "none"), view.gres or "none", wanted == there),
    ):
        if not same:
            yield found("controller-view", f"{what}={declared} declared, slurmctld has {seen}")
    cause = Cause.DRAINED_BY_APPLY if view.reason.startswith((HOLD_REASON, DOWN_REASON)) else None
    if view.flags & {"INVALID_REG", "DOWN", "NOT_RESPONDING", "UNKNOWN", "FAIL"}:
        message = f"slurmctld has it {view.state}: {view.reason or 'no reason'}"
        yield found("node-unavailable", message)._replace(cause=cause)
    elif "DRAIN" in view.flags:
        fix = "fix the fault; the health check then resumes it"
        ours = view.reason.startswith(HEALTH_REASON)
        reason = ": ".join(view.reason.split(": ")[:2]) if ours else view.reason
        other = repairs.fix_for(reason) if repairs.stage_in(reason) else None
        finding = found("node-drained", f"drained: {reason}", fix=fix if ours else other)
        yield finding._replace(cause=cause)
    elif "DEGRADED" in view.flags:
        yield found("node-degraded", f"a part of it is drained: {view.drained_tres or 'not shown'}")


def running_settings(config: SlurmConfig, running: Mapping[str, str]) -> Iterator[Finding]:
    def words(text: str) -> set[str]:
        return {word.rpartition("/")[2] for word in text.lower().split(",")}

    weights = [s.key for s in config.settings if s.key.lower().startswith("priorityweight")]
    for key in (*_COMPARED, *(weights if config.has_database else ())):
        declared, seen = config.settings.text(key), running.get(key.lower())
        if declared and seen is not None and words(declared) != words(seen) and "TRES" not in key:
            yield found("controller-view", f"{key}={declared} declared, slurmctld runs with {seen}")
