"""`status`: what the controller has, as an admin needs it in the morning. Pure."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, Json, warning
from clustergen.host.spec import node_spec, repairs
from clustergen.host.spec.cluster_status import ClusterStatus, NodeStatus
from clustergen.host.spec.finding_codes import CODES
from clustergen.host.spec.slurm_state import NodeView
from clustergen.model.loader import Site
from clustergen.model.lowering.gpus import declared_gpus, gres_entries
from clustergen.reports.idle import IdleJob
from clustergen.validation.exceptions import InForce, exceptions_in_force

# Slurm's flags that keep new jobs off a node, the gravest first, each with sinfo's word for it.
_OUT = {
    "INVALID_REG": "invalid",
    "NOT_RESPONDING": "not responding",
    "DOWN": "down",
    "FAIL": "failed",
    "UNKNOWN": "unknown",
    "REBOOT_ISSUED": "rebooting",
    "DRAIN": "drained",
    "MAINTENANCE": "in maintenance",
    "FUTURE": "future",
}
_ASLEEP = {"POWERED_DOWN", "POWERING_UP", "POWERING_DOWN"}
_RESUME = "when that is dealt with, run `clustergen resume`"
_BY_PREFIX = {
    node_spec.HOLD_REASON: "finish the change with `clustergen apply`",
    node_spec.DOWN_REASON: "when it is back, remove its exception and run `clustergen apply`",
    node_spec.DEEP_REASON: "repair it, and run `clustergen resume`, which repeats a failed test",
    node_spec.REBOOT_REASON: "if `clustergen reboot` has ended, run it again, or `resume`",
}
_BY_STATE = {
    "invalid": "run `clustergen validate` to see what differs from the declaration",
    "not responding": "check its power and network, and `systemctl status slurmd` there",
    "unknown": "run `clustergen apply`, or see `systemctl status slurmd` there",
    "in maintenance": "it returns when the reservation ends; see `scontrol show reservation`",
    "rebooting": "wait for it; if it stays away, look at its console",
    "future": "set its state to resume once it is installed",
}
_UNKNOWN = NodeStatus(NodeView("UNKNOWN", "slurmctld does not know this node", 0, 0, ""))


class Gpus(NamedTuple):
    type: str
    free: int
    busy: int
    out: int


class NodeOut(NamedTuple):
    node: str
    state: str
    since: str  # empty if Slurm has not noted it
    by: str
    reason: str
    fix: str
    jobs: list[str]  # that still run there, each with its user

    @property
    def cause(self) -> str:
        """The reason, without what is particular to one node's device."""
        if stage := repairs.stage_in(self.reason):
            return f"{node_spec.REPAIR_REASON}{stage}"
        coded = self.reason.startswith((node_spec.HEALTH_REASON, node_spec.DEEP_REASON))
        return ": ".join(self.reason.split(": ")[:2]) if coded else self.reason


class Status(NamedTuple):
    cluster: str
    controller: str | None  # the one in charge
    silent_controllers: list[str]
    nodes: Counter[str]  # idle, busy, powered down and out
    running: int
    pending: int
    gpus: list[Gpus]
    out: list[NodeOut]
    exceptions: list[InForce]
    last_deep_run: Json | None
    faults: Sequence[Finding] = ()  # of the state folder, the database and the backups
    backup_ages: Mapping[str, float | None] = {}  # by kind, in seconds
    idle: Sequence[IdleJob] = ()

    def findings(self, primary: str) -> Iterator[Finding]:
        if self.controller and self.controller != primary:
            message = (
                f"slurmctld on {primary} does not answer, and this backup controller has taken over"
            )
            fix = f"start slurmctld on {primary}, which then takes control back; no job is lost"
            yield warning("backup-in-control", message, fix, nodes=[self.controller])
        yield from self.faults
        for one in self.out:
            code = "node-drained" if one.state.startswith("drain") else "node-unavailable"
            yield warning(
                code, f"{one.state}: {one.reason or 'no reason'}", one.fix, nodes=[one.node]
            )

    def to_json(self) -> Json:
        lists = {
            name: [one._asdict() for one in getattr(self, name)]
            for name in ("gpus", "out", "exceptions", "idle")
        }
        return {name: value for name, value in (self._asdict() | lists).items() if name != "faults"}


def _gpus(gres: str) -> Counter[str]:
    """From gpu:a100:4(S:0-1),gpu:2 and the like."""
    counts: Counter[str] = Counter()
    for type_, count in re.findall(
        r"(?:^|,)gpu:(?:([^:,]+):)?(\d+)(?=$|[,(])", gres.replace("(null):", "")
    ):
        counts[type_ or "gpu"] += int(count)
    return counts


def _busy(node: NodeStatus, total: Counter[str]) -> Counter[str]:
    """A card of which a job has a shard or an MPS share is no longer free."""
    busy = _gpus(node.gres_used)
    for detail in re.findall(
        r"(?:shard|mps):[^(,]*\(([^)]*)\)", node.gres_used.replace("(null):", "")
    ):
        indexes = re.fullmatch(r"IDX:([0-9,-]+)", detail)
        shared = (
            hostlist.count(f"[{indexes[1]}]")
            if indexes
            else len(re.findall(r"(?:^|,)[1-9]\d*/", detail))
        )
        busy.update(list((total - busy).elements())[:shared])
    return busy & total


def _drained(view: NodeView, total: Counter[str]) -> Counter[str]:
    """From Slurm 26.11, single GPUs can be drained. Their indexes follow the order of Gres=."""
    ranges = re.findall(r"gpu[^(,]*\(IDX:([0-9,-]+)\)", view.drained_tres)
    indexes = {int(index) for text in ranges for index in hostlist.expand(f"[{text}]")}
    return Counter(kind for index, kind in enumerate(total.elements()) if index in indexes)


def _state(view: NodeView, has_jobs: bool) -> str | None:
    flags = view.flags - ({"NOT_RESPONDING"} if view.flags & _ASLEEP else set())
    state = next((word for flag, word in _OUT.items() if flag in flags), None)
    return "draining" if state == "drained" and has_jobs else state


def _fix(state: str, reason: str, repair_note: str | None) -> str:
    if reason.startswith(node_spec.REPAIR_REASON):
        return repairs.fix_for(reason)
    if repair_note:
        return f"{repair_note}; otherwise, {_fix(state, reason, None)}"
    code = reason.removeprefix(node_spec.HEALTH_REASON).partition(":")[0]
    if reason.startswith(node_spec.HEALTH_REASON) and code in CODES:
        return f"{CODES[code].fix}; it then returns by itself"
    own = next((fix for prefix, fix in _BY_PREFIX.items() if reason.startswith(prefix)), None)
    return own or _BY_STATE.get(state, _RESUME)


def _left_out(site: Site, node: str) -> Counter[str]:
    """The dead GPUs of an exception, which Slurm no longer knows of."""
    line = site.config.line_of.get(node)
    if not (line and line.declared and line.declared.dead_gpus):
        return Counter()
    whole = gres_entries(site.cluster, declared_gpus(site.cluster, site.cluster.nodes[line.group]))
    return _gpus(",".join(map(str, whole))) - _gpus(line.text("Gres"))


def summarise(site: Site, seen: ClusterStatus, chosen: Collection[str] | None) -> Status:
    names = [n for n in {**site.config.line_of, **seen.nodes} if chosen is None or n in chosen]
    jobs: dict[str, list[str]] = {}
    for job in seen.jobs:
        for name in hostlist.expand(job.nodes):
            jobs.setdefault(name, []).append(f"{job.id} ({job.user}, {job.outlook})")
    free, busy, lost, nodes, out = (
        Counter[str](),
        Counter[str](),
        Counter[str](),
        Counter[str](),
        [],
    )
    for name in sorted(names, key=hostlist.natural):
        node = seen.nodes.get(name, _UNKNOWN)
        total = _gpus(
            node.view.gres if name in seen.nodes else site.config.line_of[name].text("Gres")
        )
        used, state = _busy(node, total), _state(node.view, name in jobs)
        busy.update(used)
        drained = total - used if state else _drained(node.view, total) & (total - used)
        lost.update(drained)
        free.update(total - used - drained)
        lost.update(_left_out(site, name))
        if state:
            reason = node.view.reason
            out.append(
                NodeOut(
                    name,
                    state,
                    node.since,
                    node.by,
                    reason,
                    _fix(state, reason, seen.repair_notes.get(name)),
                    jobs.get(name, []),
                )
            )
        rest = "powered down" if node.view.flags & _ASLEEP else "idle"
        nodes["out" if state else "busy" if name in jobs else rest] += 1
    controllers = list(zip(site.cluster.controllers.names, seen.answering, strict=False))
    return Status(
        site.cluster.name,
        next((host for host, is_up in controllers if is_up), None),
        [host for host, is_up in controllers if not is_up],
        nodes,
        len({job for name in names for job in jobs.get(name, ())}),
        seen.pending,
        [Gpus(kind, free[kind], busy[kind], lost[kind]) for kind in sorted(free + busy + lost)],
        out,
        exceptions_in_force(site, names),
        seen.last_deep_run,
    )
