"""Xid and SXid errors from the kernel log that no reset or reboot has cleared."""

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


def _device(node: Subject, xid: Xid) -> tuple[str, str]:
    """In words, and as a finding's device."""
    gpu = next((gpu for gpu in node.gpus if gpu.pci == xid.pci), None)
    if gpu and gpu.file:
        return str(gpu), gpu.file
    uuid = f" ({gpu.uuid})" if gpu and gpu.uuid else ""
    return f"the {'NVSwitch' if xid.kind == 'SXid' else 'GPU'} at PCI {xid.pci}{uuid}", xid.pci


def _finding(node: Subject, code: str, xids: Sequence[Xid], more: str = "") -> Finding:
    words, device = _device(node, xids[0])
    fix = None if code == "xid-recurring" else next(filter(None, map(xid_catalog.fix, xids)), None)
    return found(code, f"{words} had {' and '.join(map(_named, xids))}{more}", device, fix)


def _not_started(node: Subject) -> Iterator[Finding]:
    """The log does not show a later start that worked, so it counts only where nothing else can."""
    known = {*node.expected.dead_gpus, *(gpu.pci for gpu in node.seen.nvml.gpus)}
    for xid in () if node.seen.host else node.seen.history.xids:
        if xid.level == xid_catalog.NO_START and xid.pci not in known:
            words, device = _device(node, xid)
            yield found("gpu-lost", f"the driver could not start {words} (RmInitAdapter)", device)


def check(node: Subject) -> Iterator[Finding]:
    history, dead = node.seen.history, node.expected.dead_gpus
    recurring = {
        (episode.xid.pci, episode.xid.code): episode.xid
        for episode in history.episodes
        if episode.xid.pci not in dead and is_recurring(episode.xid, history.episodes)
    }
    for xid in recurring.values():
        if xid.level == xid_catalog.FATAL or "xid-serious" not in node.expected.report_only:
            again = ", which has come back after each of two resets or reboots"
            yield _finding(node, "xid-recurring", [xid], again)
    yield from _not_started(node)
    for level, code in _CODES.items():
        alike = [xid for xid in history.xids if xid.level == level and xid.pci not in dead]
        for pci in dict.fromkeys(xid.pci for xid in alike):
            yield _finding(node, code, [xid for xid in alike if xid.pci == pci])
