"""The sampler: a service beside slurmd that adds NVML's readings up, job by job.

Slurm does not call it and does not wait for it, so it cannot hold a job up or fail one.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.agents import idle_reports, metrics, summary_queue
from clustergen.host.agents.metrics import Metric
from clustergen.host.core import atomic
from clustergen.host.core.state import read_json
from clustergen.host.hardware.nvidia.gpu_readings import GpuReader, Reading, open_readers
from clustergen.host.slurm import allocations
from clustergen.host.slurm.allocations import Allocation, Device, Layout
from clustergen.host.spec import declaration, settings
from clustergen.host.spec.job_summary import Summary

_RUNNING = Path("/run/clustergen-sampler.json")  # so that a restart loses nothing
_HANG_SECONDS = 120  # then the alarm ends this process, and systemd starts another
_IDLE_BELOW = 0.01
_STALE_INTERVALS = 3  # a reading stands for no more than this


@dataclass
class Tally:
    allocation: Allocation
    summary: Summary
    counted_until: float
    idle_since: dict[str, float] = field(default_factory=dict)  # by device
    readings: dict[Device, Reading] = field(default_factory=dict)

    def count(self, now: float, longest: float) -> None:
        if now - self.counted_until > longest:  # what the GPUs did meanwhile is unknown
            self.idle_since.clear()
        seconds, self.counted_until = max(min(now - self.counted_until, longest), 0), now
        for device, (busy, occupancy, used, total, watts) in self.readings.items():
            if busy is not None and busy < _IDLE_BELOW:
                self.idle_since.setdefault(str(device), now - seconds)
            else:
                self.idle_since.pop(str(device), None)
            part = Summary(
                sampled=0 if busy is None else seconds,
                busy=(busy or 0) * seconds,
                occupancy_sampled=0 if occupancy is None else seconds,
                occupied=(occupancy or 0) * seconds,
                memory=min(used / total, 1) if used is not None and total else -1,
                joules=(watts or 0) * seconds,
                unseen=seconds if busy is None else 0,
            )
            self.summary = self.summary.plus(part)

    @property
    def idle_seconds(self) -> float:
        """For how long all its GPUs here were idle, when they were last read."""
        since = [self.idle_since.get(str(device)) for device, _ in self.allocation.parts]
        known = [moment for moment in since if moment is not None]
        return self.counted_until - max(known) if known and len(known) == len(since) else 0

    def to_json(self) -> Json:
        return {**vars(self), "readings": {}}

    @classmethod
    def from_json(cls, data: Json) -> Tally:
        allocation = Allocation(*data["allocation"])
        parts = [(Device(*device), share) for device, share in allocation.parts]
        summary, rest = Summary(*data["summary"]), (data["counted_until"], data["idle_since"])
        return cls(allocation._replace(parts=parts), summary, *rest)


def part_of(
    job: str,
    share: float,
    card: Reading,
    processes: Mapping[int, tuple[float | None, int]] | None,
    owners: Mapping[int, str | None],
) -> Reading:
    """A process of no job, such as an MPS server, may be working for any of them."""
    own = [usage for pid, usage in (processes or {}).items() if owners[pid] == job]
    if processes is None or (not own and any(owners[pid] is None for pid in processes)):
        return Reading()
    times = [busy for busy, _ in own if busy is not None]
    busy = min(sum(times) / share, 1) if len(times) == len(own) else None
    total = int(card.memory_total * share) if card.memory_total else None
    return Reading(busy, None, sum(memory for _, memory in own), total)


class Sampler:
    def __init__(self, node: str, layout: Layout, gauges: Mapping[Device, GpuReader]) -> None:
        self.node, self.layout, self.gauges = node, layout, gauges
        self.site = settings.read()
        self.spool_dir = self.site.spool_dir.replace("%n", node).replace("%h", os.uname().nodename)
        self.longest = _STALE_INTERVALS * self.site.interval
        kept = read_json(_RUNNING) or {"jobs": []}
        self.tallies = {t.allocation.job: t for t in map(Tally.from_json, kept["jobs"])}
        self.ended = list(map(Tally.from_json, kept.get("ended", ())))  # not yet in the outbox
        self.ask_after: dict[str, float] = {}
        self.owners: dict[int, str | None] = {}

    def follow_jobs(self) -> None:
        here = allocations.jobs_here(self.spool_dir, self.node)
        for job in self.tallies.keys() - here:
            tally = self.tallies.pop(job)
            tally.count(time.time(), self.longest)
            if tally.allocation.parts:
                self.ended.append(tally)
        with contextlib.suppress(OSError):  # on a full disk they wait here
            while self.ended:
                summary_queue.post(self.ended[0].allocation, self.ended[0].summary)
                del self.ended[0]
        self.ask_after = {job: when for job, when in self.ask_after.items() if job in here}
        for job in here - self.tallies.keys():
            if time.time() >= self.ask_after.get(job, 0):
                signal.alarm(_HANG_SECONDS)
                self.ask_after[job] = time.time() + self.site.interval
                if found := allocations.look_up(job, self.node, self.layout):
                    begun = max(min(found.start, time.time()), time.time() - self.site.interval)
                    self.tallies[job] = Tally(found, Summary(found.start, 1 << found.rank), begun)

    def sample(self) -> None:
        readings = {device: gauge.read() for device, gauge in self.gauges.items()}
        parts = [part for tally in self.tallies.values() for part in tally.allocation.parts]
        shared = {device for device, share in parts if share < 1 and device in self.gauges}
        processes = {device: self.gauges[device].by_process() for device in shared}
        pids = (pid for found in processes.values() for pid in found or ())
        self.owners = {
            p: self.owners[p] if p in self.owners else allocations.job_of(p) for p in pids
        }
        now = time.time()
        for job, tally in self.tallies.items():
            for device, share in tally.allocation.parts:
                reading = readings.get(device, Reading())
                if device in shared:
                    reading = part_of(job, share, reading, processes[device], self.owners)
                tally.readings[device] = reading
            tally.count(now, self.longest)
        jobs, ended = ([t.to_json() for t in ts] for ts in (self.tallies.values(), self.ended))
        content = json.dumps({"time": now, "jobs": jobs, "ended": ended}).encode()
        with contextlib.suppress(OSError):  # `report` then says that this node is not sampling
            atomic.write(_RUNNING, content, 0o600)
        metrics.write("gpus", self._metrics(readings, now))

    def idle_seconds(self) -> dict[tuple[str, int], float]:
        return {(job, t.allocation.rank): t.idle_seconds for job, t in self.tallies.copy().items()}

    def _metrics(self, readings: Mapping[Device, Reading], now: float) -> Iterator[Metric]:
        held = [(d, r, tally) for tally in self.tallies.values() for d, r in tally.readings.items()]
        taken = {device for device, _, _ in held}
        free = [(device, r, None) for device, r in readings.items() if device not in taken]
        for device, reading, tally in (*held, *free):
            uuid = self.gauges[device].uuid if device in self.gauges else ""
            labels = {"node": self.node, "gpu": str(device), "uuid": uuid}
            if tally:
                job = tally.allocation
                labels.update(job_id=job.job, user=job.user, account=job.account)
                idle = now - tally.idle_since.get(str(device), now)
                yield Metric("gpu_idle_seconds", labels, round(idle))
            names = ("utilization_ratio", "sm_occupancy_ratio", "memory_used_bytes")
            for name, value in zip((*names, "memory_total_bytes", "power_watts"), reading):
                if value is not None:
                    yield Metric(f"gpu_{name}", labels, value)


def serve(warn_after: int = 0) -> Json:
    """With `warn_after`, it tells slurmctld of the jobs that are idle for about that long."""
    import pynvml

    signal.alarm(_HANG_SECONDS)
    node, configless = os.uname().nodename.partition(".")[0], False
    if Path(declaration.PATH).exists():  # a site's own playbook declares no hardware
        declared = declaration.for_this_host()
        node, configless = declared.node, bool(declared.conf_server)
    try:
        pynvml.nvmlInit()
        layout = allocations.read_layout(node, configless)
        sampler = Sampler(node, layout, open_readers(pynvml))
    except (OSError, pynvml.NVMLError) as problem:
        sys.exit(f"cannot sample: {problem}")
    threading.Thread(target=summary_queue.deliver_for_ever, daemon=True).start()
    if warn_after:
        report = (sampler.idle_seconds, warn_after)
        threading.Thread(target=idle_reports.report_for_ever, args=report, daemon=True).start()
    due = 0.0
    while True:
        signal.alarm(_HANG_SECONDS)
        sampler.follow_jobs()
        if time.monotonic() >= due:
            due = time.monotonic() + sampler.site.interval - 0.5
            sampler.sample()
        time.sleep(1)


def running_jobs() -> tuple[bool, dict[str, tuple[Summary, list[float]]]]:
    """Whether the sampler runs, and each job's summary with the idle seconds of its devices.

    What a sampler that has stopped left behind says nothing of which device is idle now.
    """
    kept = read_json(_RUNNING) or {"time": 0, "jobs": []}
    is_sampling = time.time() - kept["time"] < _STALE_INTERVALS * settings.read().interval + 5
    jobs = {}
    for tally in map(Tally.from_json, kept["jobs"]):
        idle = [kept["time"] - since for since in tally.idle_since.values() if is_sampling]
        jobs[tally.allocation.job] = (tally.summary, idle)
    return is_sampling, jobs
