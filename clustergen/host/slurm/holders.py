"""The jobs that a node's fault concerns, and their users."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, Severity, first_few
from clustergen.host.core.programs import run
from clustergen.host.spec.node_spec import NodeSpec, gpu_file

_SECONDS = 5  # for each question, and again for all that are about single jobs


class Holder(NamedTuple):
    job: str
    user: str
    files: Sequence[str] | None  # its GPUs on this node; None if that cannot be told


def bears_on_jobs(finding: Finding) -> bool:
    """Asking the controller every two minutes about a mere setting would be a waste."""
    return finding.severity == Severity.ERROR or finding.code.startswith(
        ("xid-", "port-", "nvlink-", "gpu-slowdown", "gpu-hot", "pcie-replays")
    )


def files_of(gres: str, expected: NodeSpec) -> list[str] | None:
    """From a job's gpu:a100:2(IDX:0,3), where the declaration alone gives Slurm's order."""
    minors = [card.minor for card in expected.cards]
    is_plain = not (expected.autodetect or expected.dead_gpus) and minors == sorted(minors)
    if not is_plain or not expected.by_minor or re.search(r"\b(shard|mps)\b", gres):
        return None
    ranges = re.findall(r"\bgpu[^(,]*\(IDX:([0-9,-]+)\)", gres)
    indexes = {int(n) for text in ranges for n in hostlist.expand(f"[{text}]")}
    return [expected.device_file(card) for n, card in enumerate(expected.cards) if n in indexes]


def of_node(node: str, expected: NodeSpec) -> list[Holder]:
    from clustergen.host.slurm import allocations  # only a node with a fault pays for it

    listing = ("squeue", "--all", "-h", "-w", node, "-t", "R,S,CG", "-o", "%A %u")
    jobs = re.findall(r"(?m)^(\d+) (\S+)$", run(*listing, timeout=_SECONDS).out)
    deadline, found, layout = time.monotonic() + _SECONDS, [], None
    for job, user in jobs:
        shown = allocations.shown_job(job, _SECONDS) if time.monotonic() < deadline else ""
        gres = allocations.gres_on(node, shown)
        files = files_of(gres, expected) if shown else None
        if shown and files is None:
            try:
                layout = layout or allocations.read_layout(node, seconds=_SECONDS)
                parts = allocations.parts_of(gres, layout)
                files = [gpu_file(expected.vendor, device.minor) for device, _ in parts]
            except (OSError, LookupError):  # slurmd itself cannot tell, as with a GPU gone
                deadline = 0
        found.append(Holder(job, user, files))
    return found


def named_in(finding: Finding, holders: Sequence[Holder]) -> Finding:
    """A GPU's fault names the jobs that have that GPU, and any other all the jobs on the node."""
    if not holders or not bears_on_jobs(finding):
        return finding
    is_a_gpu = re.fullmatch(r"/dev/(nvidia|dri/renderD)\d+", finding.device or "")
    words = "; on the node: "
    if is_a_gpu and all(holder.files is not None for holder in holders):
        holders, words = [h for h in holders if finding.device in (h.files or ())], "; held by "
    jobs = first_few((f"job {holder.job} of {holder.user}" for holder in holders), 5)
    return finding._replace(message=finding.message + (words + jobs if jobs else "; no job has it"))
