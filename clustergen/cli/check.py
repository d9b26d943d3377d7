from pathlib import Path

from clustergen.cli.options import AsJson, ClusterPath
from clustergen.cli.report import counted, finish


def check(cluster: ClusterPath = Path(), as_json: AsJson = False) -> None:
    """List every problem of a model, offline.

    Example: clustergen check sites/ml
    """
    from clustergen.model.loader import open_site

    site = open_site(cluster)
    config = site.config
    gpus = sum(len(line.hosts) * line.amount("gpu") for line in config.nodes)
    sizes = (len(config.line_of), "node"), (gpus, "GPU"), (len(config.partitions), "partition")
    summary = f"{site.cluster.name} passes ({', '.join(counted(*size) for size in sizes)})"
    finish(site.findings, as_json, summary)
