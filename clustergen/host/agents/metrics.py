"""Files for the node exporter's textfile collector."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.host.core.text_files import read_file
from clustergen.host.spec import settings

HELP = {
    "gpu_utilization_ratio": "Of the job's part of the GPU. It reads 1 as soon as any kernel runs.",
    "gpu_sm_occupancy_ratio": "Active warps, of the most possible. Hopper and later.",
    "gpu_memory_used_bytes": "GPU memory in use.",
    "gpu_memory_total_bytes": "GPU memory, or the job's part of it.",
    "gpu_power_watts": "Power draw of a whole card.",
    "gpu_idle_seconds": "For how long the job has left this GPU unused.",
    "health_errors": "How many kinds of error the last health check found.",
    "daemon_up": "0 for each of Slurm's daemons that does not answer.",
    "backup_time_seconds": "When the last backup of this kind was made, or copied away.",
    "node_drained": "1 for each node that is drained or down.",
}


class Metric(NamedTuple):
    name: str
    labels: Mapping[str, str]
    value: float


def _quoted(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def text_of(metrics: Iterable[Metric]) -> str:
    lines: dict[str, list[str]] = {}
    for name, labels, value in metrics:
        full = f"clustergen_{name}"
        pairs = ",".join(f'{key}="{_quoted(text)}"' for key, text in labels.items())
        head = [f"# HELP {full} {HELP[name]}", f"# TYPE {full} gauge"]
        lines.setdefault(name, head).append(f"{full}{{{pairs}}} {value}")
    return "".join(f"{line}\n" for group in lines.values() for line in group)


def of_health(node: str, codes: Sequence[str]) -> Iterator[Metric]:
    yield Metric("health_errors", {"node": node, "codes": ",".join(codes)}, len(codes))


def write(name: str, metrics: Iterable[Metric]) -> None:
    """Nothing, where the model asks for no metrics. A full disk costs only the metrics."""
    with contextlib.suppress(OSError, ValueError):  # the latter if site.json is damaged
        if folder := settings.read().metrics_dir:
            path, content = f"{folder}/clustergen-{name}.prom", text_of(metrics)
            os.makedirs(folder, exist_ok=True)
            if os.path.exists(path) and read_file(path) == content.strip():
                os.utime(path)  # the usual case for the health check, which then waits for no disk
            else:
                from clustergen.host.core import atomic

                atomic.write(path, content.encode(errors="replace"), 0o644)
