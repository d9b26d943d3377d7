"""Carries the history of a node's faults and counters from one look to the next. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from clustergen.host.hardware.kernel_log import FreshStart
from clustergen.host.hardware.nvidia.xid_catalog import (
    EARLIER,
    FAULTS,
    HARMLESS,
    MINOR,
    RECOVERED,
    RESUMED,
)
from clustergen.host.spec.hardware_facts import REBOOTS, RESETS, Gpu, Port
from clustergen.host.spec.history import Episode, History, Outage, Rise, Xid

RECENT_SECONDS = 3600  # how long a counter's rise, or an Xid that needs no reset, is reported
_RECURRING_EPISODES, _RECURRING_SECONDS = 3, 3 * 86400


def _same(one: Xid, other: Xid) -> bool:
    return (one.kind, one.code, one.pci) == (other.kind, other.code, other.pci)


def is_recurring(xid: Xid, episodes: Sequence[Episode]) -> bool:
    return sum(_same(xid, episode.xid) for episode in episodes) >= _RECURRING_EPISODES


def _cleared(xids: Iterable[Xid], pci: str | None) -> list[Xid]:
    return [xid for xid in xids if xid.pci != pci]


def with_reports(
    history: History, reports: Iterable[Xid | FreshStart], uuids: Mapping[str, str | None]
) -> History:
    """In the log's order: a fault that is reported again before it is cleared is one episode."""
    xids, episodes = list(history.xids), list(history.episodes)
    for report in reports:
        if isinstance(report, FreshStart):
            spared = (xid for xid in xids if xid.from_probe and report.after_probe)
            xids = [xid._replace(from_probe=False) for xid in spared]
        elif report.level == RESUMED:
            xids = [xid for xid in xids if not (_same(xid, report) and xid.level == MINOR)]
        elif report.level == RECOVERED:
            xids = _cleared(xids, report.pci)
        elif report.level != HARMLESS:
            before = next((x for x in xids if _same(x, report) and x.level == report.level), None)
            if before:
                xids[xids.index(before)] = before._replace(
                    at=report.at, from_probe=report.from_probe
                )
                continue
            xids.append(report)
            if report.level in FAULTS:
                episodes.append(Episode(report, uuids.get(report.pci)))
    return history._replace(xids=xids, episodes=episodes)


def _was_reset(gpu: Gpu, history: History) -> bool:
    """The kernel log does not show a reset. The driver's verdict does, and its count of energy."""
    if gpu.recovery == "none" and gpu.pci in history.awaiting_reset:
        return True
    return gpu.energy is not None and gpu.energy < history.readings.get(f"{gpu.pci} energy", 0)


def _dated(report: Xid | FreshStart, history: History, now: float) -> Xid | FreshStart:
    """At the first look, an old fault may have been mended with nobody watching."""
    if isinstance(report, Xid) and report.level in FAULTS and not history.at:
        return report._replace(level=EARLIER) if report.at < now - RECENT_SECONDS else report
    return report


def _with_counters(
    history: History, gpus: Sequence[Gpu], ports: Sequence[Port], now: float
) -> History:
    """A total says nothing of today, so only rises count. A counter that falls was cleared."""
    devices = [(g.pci, g.counters or {}) for g in gpus] + [(str(p), p.counters) for p in ports]
    counts = {f"{device} {name}": n for device, own in devices for name, n in own.items()}
    before = history.readings
    rises = [
        rise
        for rise in history.rises
        if rise.at > now - RECENT_SECONDS
        and counts.get(rise.counter, before[rise.counter]) >= before[rise.counter]
    ]
    rises += [
        Rise(counter, count - before[counter], now - history.at, now)
        for counter, count in counts.items()
        if count > before.get(counter, count) and history.at > now - RECENT_SECONDS
    ]
    energies = {f"{gpu.pci} energy": gpu.energy for gpu in gpus if gpu.energy is not None}
    return history._replace(readings={**before, **counts, **energies}, rises=rises)


def _lasting(
    episodes: Sequence[Episode], uuids: Mapping[str, str | None], now: float
) -> list[Episode]:
    """A recurring fault is never forgotten by itself, unless its card has been replaced."""
    own = [e for e in episodes if not e.uuid or uuids.get(e.xid.pci) in (None, e.uuid)]
    return [e for e in own if e.xid.at > now - _RECURRING_SECONDS or is_recurring(e.xid, own)]


def recurring_outages(outages: Sequence[Outage]) -> list[Outage]:
    """The last one of each GPU that has had too many."""
    devices = [outage.device for outage in outages]
    often = (one for one in outages if devices.count(one.device) >= _RECURRING_EPISODES)
    return list({outage.device: outage for outage in often}.values())


def _lasting_outages(outages: Sequence[Outage], gpus: Sequence[Gpu], now: float) -> list[Outage]:
    """As `_lasting`. While a card is away, its device file can be its neighbour's."""
    uuids = {gpu.device: gpu.uuid for gpu in gpus if gpu.answers}
    present = set(uuids.values())
    own = [o for o in outages if not (o.uuid and uuids.get(o.device)) or o.uuid in present]
    recurring = {outage.device for outage in recurring_outages(own)}
    return [o for o in own if o.at > now - _RECURRING_SECONDS or o.device in recurring]


def with_outages(history: History, faults: Mapping[str, str], gpus: Sequence[Gpu]) -> History:
    """`faults` has a code for each faulty device. An outage ends when its GPU is seen sound."""
    uuids = {gpu.device: gpu.uuid for gpu in gpus}
    sound = {gpu.device for gpu in gpus if gpu.answers and not gpu.errors} - set(faults)
    outages = [
        one._replace(has_ended=True, uuid=one.uuid or uuids[one.device])
        if one.device in sound
        else one
        for one in history.outages
    ]
    ongoing = {outage.device for outage in outages if not outage.has_ended}
    outages += [
        Outage(device, code, history.at, uuids.get(device))
        for device, code in faults.items()
        if device not in ongoing
    ]
    return history._replace(outages=outages)


def advance(
    history: History,
    reports: Iterable[Xid | FreshStart],
    gpus: Sequence[Gpu],
    ports: Sequence[Port],
    now: float,
) -> History:
    """A reset clears only what was known before it: a new report may have come after it."""
    uuids, xids = {gpu.pci or "": gpu.uuid for gpu in gpus}, history.xids
    for gpu in (gpu for gpu in gpus if _was_reset(gpu, history)):
        xids = _cleared(xids, gpu.pci)
    kept = history._replace(xids=xids, episodes=_lasting(history.episodes, uuids, now))
    later = with_reports(kept, (_dated(report, history, now) for report in reports), uuids)
    sound = {gpu.pci for gpu in gpus if gpu.recovery == "none"}
    awaiting = {gpu.pci or "" for gpu in gpus if gpu.recovery in (*RESETS, *REBOOTS)}

    def stands(xid: Xid) -> bool:
        if xid.level == EARLIER:
            return xid.pci not in sound
        return xid.level in FAULTS or xid.at > now - RECENT_SECONDS

    return _with_counters(later, gpus, ports, now)._replace(
        at=now,
        outages=_lasting_outages(history.outages, gpus, now),
        xids=list(filter(stands, later.xids)),
        awaiting_reset=sorted({*history.awaiting_reset, *awaiting} - sound),
    )
