"""Xid and SXid errors from the kernel log that no reset or reboot has cleared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.hardware.history import is_recurring
from clustergen.host.hardware.nvidia import xid_catalog
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.history import Xid

_CODES = {
    xid_catalog.FATAL: "xid-fatal",
    xid_catalog.SERIOUS: "xid-serious",
    xid_catalog.EARLIER: "xid-earlier",
    xid_catalog.JOB: "xid-job",
    xid_catalog.MINOR: "xid-minor",
}


def _named(xid: Xid) -> str:
    details = ", ".join(filter(None, (xid_catalog.meaning(xid.kind, xid.code), xid.detail)))
    return f"{xid.kind} {xid.code}" + (f" ({details})" if details else "")


def _finding(node: Subject, code: str, xids: Sequence[Xid], more: str = "") -> Finding:
    first = xids[0]
    gpu = next((gpu for gpu in node.gpus if gpu.pci == first.pci), None)
    kind = "NVSwitch" if first.kind == "SXid" else "GPU"
    uuid = f" ({gpu.uuid})" if gpu and gpu.uuid else ""
    device = str(gpu) if gpu and gpu.file else f"the {kind} at PCI {first.pci}{uuid}"
    fixes = (xid_catalog.fix(xid.kind, xid.code, xid.detail) for xid in xids)
    fix = next(filter(None, fixes), None) if code in ("xid-fatal", "xid-serious") else None
    message = f"{device} had {' and '.join(map(_named, xids))}{more}"
    return found(code, message, (gpu and gpu.file) or first.pci, fix)


def check(node: Subject) -> Iterator[Finding]:
    history, dead = node.seen.history, node.expected.dead_gpus
    recurring = {
        (episode.xid.pci, episode.xid.code): episode.xid
        for episode in history.episodes
        if episode.xid.pci not in dead and is_recurring(episode.xid, history.episodes)
    }
    for xid in recurring.values():
        if xid.level == xid_catalog.FATAL or "xid-serious" in node.expected.drain_for:
            again = ", which has come back after each of two resets or reboots"
            yield _finding(node, "xid-recurring", [xid], again)
    for level, code in _CODES.items():
        alike = [xid for xid in history.xids if xid.level == level and xid.pci not in dead]
        for pci in dict.fromkeys(xid.pci for xid in alike):
            yield _finding(node, code, [xid for xid in alike if xid.pci == pci])
