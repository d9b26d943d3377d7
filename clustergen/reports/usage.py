"""From accounting records to each job's GPU-hours. Pure."""

import functools
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.host.slurm.job_records import Record
from clustergen.host.spec.job_summary import Summary, summaries_in
from clustergen.host.spec.node_spec import Card
from clustergen.reports.sharing import sharing
from clustergen.slurm.config import NodeLine, SlurmConfig

_UNTYPED = "gpu"
# A run that ended so has its summary on the record of the job's next run.
_RUNS_AGAIN = ("REQUEUED", "PREEMPTED", "NODE_FAIL", "RESIZING")


class Size(NamedTuple):
    gpus: tuple[tuple[str, float], ...]  # by type, in whole cards
    devices: int  # what the sampler counts seconds for
    cpus_per_gpu: float
    fair_cpus_per_gpu: float | None  # its nodes' even share


class Job(NamedTuple):
    """None is unknown, which is not idle."""

    id: str
    name: str
    user: str
    account: str
    state: str
    size: Size
    allocated: float  # GPU-hours, within the report's period
    measured: float  # those of them for which there are samples
    utilization: float | None
    occupancy: float | None
    memory: float | None
    kwh: float | None
    idle: Sequence[float] = ()  # for each GPU of a running job that is idle now, for how long
    span: tuple[float, float] = (0, 0)  # of its run, within the report's period
    waited: int | None = None  # seconds in the queue, if it started within that period
    partition: str = ""

    @property
    def used(self) -> float | None:
        return None if self.utilization is None else self.measured * self.utilization


class Running(NamedTuple):
    """What the samplers have of a job so far."""

    summary: Summary
    idle: Sequence[float]


def _cards(cards: Sequence[Card], kind: str) -> float:
    """How much of a card one GPU of this type is."""
    layout = next((card.mig for card in cards if kind in card.mig), None)
    slices = re.match(r"([1-8])g\.\d+gb", kind)
    return int(slices[1]) / (sum(int(p[0]) for p in layout) if layout else 7) if slices else 1


def size_of(config: SlurmConfig, resources: str, line: NodeLine | None) -> Size | None:
    """Of AllocTRES. None if there is no GPU in it."""
    amounts = {k: int(v) for k, v in re.findall(r"([^,=]+)=(\d+)(?=,|$)", resources)}
    cards = line.declared.cards if line and line.declared else ()
    kinds = {card.type or _UNTYPED for card in cards}
    only = kinds.pop() if len(kinds) == 1 else _UNTYPED
    typed = {key[9:]: n for key, n in amounts.items() if key.startswith("gres/gpu:")}
    whole = amounts.get("gres/gpu", sum(typed.values()))
    gpus = defaultdict[str, float](float)
    for kind, count in (*typed.items(), (only, whole - sum(typed.values()))):
        gpus[kind] += count * _cards(cards, kind)
    for name in (name for name in ("shard", "mps") if f"gres/{name}" in amounts and not whole):
        if line and line.declared:
            card, units = sharing(config, line, line.declared, name)
            gpus[card.type or _UNTYPED] += amounts[f"gres/{name}"] / units
    total = sum(gpus.values())
    if total <= 0:
        return None
    fair = line.layout.cpus / len(cards) if line and cards else None
    devices = whole or max(amounts.get("node", 1), math.ceil(total))
    return Size(
        tuple(pair for pair in gpus.items() if pair[1] > 0),
        devices,
        amounts.get("cpu", 0) / total,
        fair,
    )


def _job(record: Record, size: Size, span: tuple[float, float], summary: Summary | None) -> Job:
    seconds, start = span[1] - span[0], int(record.start)
    has_waited = record.eligible.isdigit() and start == span[0]
    allocated = sum(count for _, count in size.gpus) * seconds / 3600
    summary, elapsed = summary or Summary(), max(int(record.elapsed), 1)
    covered = min(summary.sampled / (size.devices * elapsed), 1)
    # The summaries of earlier releases do not say that an instance was at work meanwhile.
    is_instance = any(re.search(r"\dg\.\d+gb", kind) for kind, _ in size.gpus)
    if is_instance and covered < 0.5:
        summary = summary._replace(unseen=size.devices * elapsed - summary.sampled)
    return Job(
        record.label,
        record.name,
        sys.intern(record.user),
        sys.intern(record.account),
        sys.intern(record.state.partition(" ")[0]),
        size=size,
        allocated=allocated,
        measured=0 if summary.utilization is None else allocated * covered,
        utilization=summary.utilization,
        occupancy=summary.occupancy,
        memory=summary.memory if summary.memory >= 0 else None,
        kwh=summary.joules / 3.6e6 * min(seconds / elapsed, 1) or None,
        span=span,
        waited=max(start - int(record.eligible), 0) if has_waited else None,
        partition=sys.intern(record.partition),
    )


def jobs_of(
    records: Iterable[Record],
    config: SlurmConfig,
    period: tuple[float, float],
    running: Mapping[str, Running],
) -> Iterator[Job]:
    """A job that reaches beyond the period counts with the part of it that lies within."""
    size = functools.cache(functools.partial(size_of, config))
    line = functools.lru_cache(4096)(lambda nodes: config.line_of.get(hostlist.expand(nodes)[0]))
    strays: dict[tuple[str, int], Summary] = {}
    later: list[tuple[Record, Size, tuple[float, float]]] = []
    for record in records:
        summaries = summaries_in(record.comment)
        start = int(record.start) if record.start.isdigit() else 0
        own = summaries.pop(start, None)
        strays |= {(record.id, begun): summary for begun, summary in summaries.items()}
        elapsed = int(record.elapsed)
        end = int(record.end) if record.end.isdigit() else max(period[1], start + elapsed)
        seconds = min(end, period[1]) - max(start, period[0])
        if seconds > 0 and elapsed < end - start:  # sacct does not say when it was suspended
            seconds = seconds * elapsed / (end - start)
        span = (max(start, period[0]), max(start, period[0]) + seconds)
        found = size(record.resources, line(record.nodes)) if start and seconds > 0 else None
        now = running.get(record.id) if record.state == "RUNNING" else None
        if found and now:
            yield _job(record, found, span, now.summary)._replace(idle=now.idle)
        elif found and not own and record.state.startswith(_RUNS_AGAIN):
            later.append((record, found, span))
        elif found:
            yield _job(record, found, span, own)
    for record, found, span in later:
        yield _job(record, found, span, strays.get((record.id, int(record.start))))
