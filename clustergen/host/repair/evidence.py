"""What a vendor asks for, saved on the node before a reset or a reboot clears it."""

from __future__ import annotations

import base64
import contextlib
import gzip
import json
import time
from collections.abc import Sequence
from pathlib import Path

from clustergen.host.core import atomic
from clustergen.host.core.state import STATE
from clustergen.host.core.text_files import read_file
from clustergen.host.hardware import kernel_log
from clustergen.host.hardware.driver import kernels
from clustergen.host.repair import bug_report
from clustergen.host.spec.node_reports import Remedy, Report
from clustergen.host.spec.node_spec import NodeSpec

_FOLDER = STATE / "evidence"
_SAVED_FOR = Path("/run/clustergen-evidence-saved")  # the faults of the last evidence
_KEPT = 12


def kernel_lines() -> list[str]:
    with contextlib.suppress(OSError):
        return kernel_log.drivers_lines(kernel_log.read_after("")[0])
    return []


def is_due(report: Report) -> bool:
    """Once for each set of faults of the GPUs. A full disk, for one, is no matter for a vendor."""
    is_of_gpus = any(fault.pci or fault.remedy is Remedy.REBOOT for fault in report.faults)
    return is_of_gpus and read_file(str(_SAVED_FOR)) != _faults_of(report)


def forget() -> None:
    """The next fault gets evidence of its own, even if it is the same again."""
    _SAVED_FOR.unlink(missing_ok=True)


def _faults_of(report: Report) -> str:
    return json.dumps(sorted({(fault.code, fault.pci) for fault in report.faults}))


def save(report: Report, expected: NodeSpec) -> None:
    _SAVED_FOR.write_text(_faults_of(report))  # first, so that a crash is not repeated for ever
    about = {
        "faults": list(map(str, report.faults)),
        "cards": [card._asdict() for card in report.cards],
        "kernel": kernels.running(),
        "driver": read_file("/proc/driver/nvidia/version"),
    }
    files = {"node.json": json.dumps(about, indent=1), "kernel.log": "\n".join(kernel_lines())}
    path = _FOLDER / f"{int(time.time())}.json.gz"
    atomic.make_folders(STATE, 0o700)
    atomic.make_folders(_FOLDER)
    atomic.write(path, gzip.compress(json.dumps(files).encode()), 0o600)
    if expected.has_nvidia_gpus:  # these can hang the node, and what is above is saved by then
        files["nvidia-smi-q.txt"] = bug_report.of_nvidia_smi()
        files["nvidia-bug-report.log"] = bug_report.of_the_script()
        atomic.write(path, gzip.compress(json.dumps(files).encode()), 0o600)
    for old in sorted(_FOLDER.glob("*.json.gz"))[:-_KEPT]:
        old.unlink()


def packed(spans: Sequence[tuple[float, float]]) -> dict[int, str]:
    """By its time, the evidence from these spans of time: gzip of JSON, in Base64."""
    saved = {int(path.name.partition(".")[0]): path for path in _FOLDER.glob("[0-9]*.json.gz")}
    return {
        at: base64.b64encode(path.read_bytes()).decode()
        for at, path in sorted(saved.items())
        if any(start <= at <= end for start, end in spans)
    }
