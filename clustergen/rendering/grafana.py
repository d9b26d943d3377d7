"""A Grafana dashboard of the metrics that the sampler, the health check and the watcher write."""

import json
from typing import NamedTuple

from clustergen.findings import Json

_SOURCE = {"type": "prometheus", "uid": "${source}"}
_COLUMNS, _HEIGHT = 24, 8


class _Panel(NamedTuple):
    title: str
    query: str  # {} stands for the cluster's label
    legend: str = ""
    unit: str = "short"
    kind: str = "timeseries"


_PANELS = (
    _Panel("GPUs held by jobs", "count by (account) (clustergen_gpu_idle_seconds{})", "account"),
    _Panel(
        "GPU utilisation",
        "avg by (node) (clustergen_gpu_utilization_ratio{})",
        "node",
        "percentunit",
    ),
    _Panel(
        "GPU memory in use", "sum by (node) (clustergen_gpu_memory_used_bytes{})", "node", "bytes"
    ),
    _Panel("GPU power", "sum by (node) (clustergen_gpu_power_watts{})", "node", "watt"),
    _Panel("Errors of the health check", "max by (node) (clustergen_health_errors{})", "node"),
    _Panel(
        "Nodes out of service", "max by (node, reason) (clustergen_node_drained{})", kind="table"
    ),
    _Panel(
        "For how long each job has left a GPU idle",
        "max by (job_id, user) (clustergen_gpu_idle_seconds{})",
        unit="s",
        kind="table",
    ),
    _Panel(
        "Age of the last backup",
        "time() - max by (kind) (clustergen_backup_time_seconds{})",
        "kind",
        "s",
    ),
)


def _panel(number: int, panel: _Panel, cluster: str) -> Json:
    width, is_table = _COLUMNS // 2, panel.kind == "table"
    target = {
        "refId": "A",
        "expr": panel.query.replace("{}", f'{{cluster="{cluster}"}}'),
        **(
            {"instant": True, "format": "table"}
            if is_table
            else {"legendFormat": f"{{{{{panel.legend}}}}}"}
        ),
    }
    return {
        "id": number + 1,
        "title": panel.title,
        "type": panel.kind,
        "datasource": _SOURCE,
        "gridPos": {"x": number % 2 * width, "y": number // 2 * _HEIGHT, "w": width, "h": _HEIGHT},
        "fieldConfig": {"defaults": {"unit": panel.unit}, "overrides": []},
        "targets": [target],
    }


def dashboard(cluster: str) -> str:
    source = {"name": "source", "label": "Prometheus", "type": "datasource", "query": "prometheus"}
    whole = {
        "title": f"Slurm cluster {cluster}",
        "schemaVersion": 39,
        "time": {"from": "now-24h", "to": "now"},
        "refresh": "1m",
        "templating": {"list": [source]},
        "panels": [_panel(number, panel, cluster) for number, panel in enumerate(_PANELS)],
    }
    return json.dumps(whole, indent=1) + "\n"
