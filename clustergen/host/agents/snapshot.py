"""What the health check last saw of the cards and their faults, for the history and the repairs.

The health check has only a minute, so a process of its own takes that to the controller.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Sequence

from clustergen.findings import Finding
from clustergen.host.core import atomic
from clustergen.host.core.programs import run
from clustergen.host.core.text_files import read_file
from clustergen.host.spec.finding_codes import IN_DOUBT, drains
from clustergen.host.spec.hardware_facts import REBOOTS, Gpu
from clustergen.host.spec.history import Xid
from clustergen.host.spec.node_reports import Fault, PhysicalCard, Remedy, Report
from clustergen.host.spec.node_spec import NVIDIA, NodeSpec, pci_address

PATH = "/run/clustergen-snapshot.json"
SETTLED = "/run/clustergen-snapshot-settled.json"  # the same, once there is no more to do about it
GPU_WORK = "gpus"  # the name of the lock that a repair holds while it needs the GPUs to itself
REFRESH_SECONDS = 86400
_REMEDIES = {
    Remedy.RESET: "gpu-needs-reset gpu-needs-recovery ecc-errors remap-pending xid-fatal "
    "xid-serious nvlink-errors fabric-unhealthy",
    Remedy.REBOOT: "gpu-lost gpu-off-bus gpu-missing nvml-failed nvml-timeout driver-mismatch",
    Remedy.WITH_OTHERS: "device-file-missing uvm-missing mig-layout mig-no-instances "
    "fabric-manager-down fabric-not-ready",
}


def remedy_for(code: str, gpu: Gpu | None) -> Remedy:
    remedy = next((r for r, codes in _REMEDIES.items() if code in codes.split()), Remedy.PERSON)
    can_reset = gpu and gpu.answers and gpu.vendor == NVIDIA and gpu.recovery not in REBOOTS
    return Remedy.REBOOT if remedy is Remedy.RESET and not can_reset else remedy


def _without_programs(finding: Finding, xids: Sequence[Xid]) -> str:
    if finding.code == "gpu-stray-process":
        return "a process on a GPU belongs to no job"
    message = finding.message
    details = (xid.detail for xid in xids if xid.detail.startswith("process "))
    for detail in sorted(details, key=len, reverse=True):
        message = message.replace(f", {detail}", "").replace(f" ({detail})", "")
    return message


def _card(gpu: Gpu) -> PhysicalCard:
    """Some cards give zeros or N/A for what they lack."""
    texts = (gpu.uuid, gpu.serial, gpu.part_number, gpu.vbios, gpu.name)
    return PhysicalCard(gpu.pci or "", *(t if t and t.strip("0[N/A] ") else "" for t in texts))


def report_of(
    findings: Sequence[Finding], gpus: Sequence[Gpu], xids: Sequence[Xid], expected: NodeSpec
) -> Report:
    by_device = {name: gpu for gpu in gpus for name in (gpu.file, gpu.pci) if name}
    faults = []
    for finding in findings:
        is_hung = finding.code == "nvml-timeout" and finding.code not in expected.report_only
        if is_hung or drains(finding.code, expected.drain_for, expected.report_only):
            gpu = by_device.get(finding.device or "")
            pci = (gpu.pci if gpu else pci_address(finding.device or "")) or ""
            message = _without_programs(finding, xids)
            faults.append(Fault(finding.code, message, pci, remedy_for(finding.code, gpu)))
    doubts = (f.code for f in findings if IN_DOUBT.get(f.code) == "")  # these can hide any
    return Report([_card(gpu) for gpu in gpus if gpu.pci], faults, next(doubts, ""))


def save(report: Report) -> None:
    if (text := json.dumps(report._asdict())) != read_file(PATH):
        atomic.write(PATH, text.encode(), 0o600)


def load() -> Report | None:
    return Report.from_json(json.loads(text)) if (text := read_file(PATH)) else None


def is_settled() -> bool:
    with contextlib.suppress(OSError):
        is_recent = abs(time.time() - os.stat(SETTLED).st_mtime) < REFRESH_SECONDS
        return is_recent and read_file(SETTLED) == read_file(PATH)
    return False


def start_the_worker() -> None:
    """Apart from slurmd, which would end it with the health check."""
    name = [f"--setenv=SLURMD_NODENAME={n}" for n in [os.environ.get("SLURMD_NODENAME")] if n]
    options = ("--collect", "--no-block", "--quiet", "--property=LogLevelMax=notice", *name)
    run("systemd-run", *options, "/usr/local/sbin/clustergen-node", "report-and-repair", timeout=5)


def are_gpus_in_repair() -> bool:
    """A reset fails while another process has the GPU open, as a health check would."""
    try:
        with open(f"/run/clustergen-{GPU_WORK}.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as problem:
        return isinstance(problem, BlockingIOError)
    return False
