"""The names under `rates`."""

from collections.abc import Iterator

from clustergen.findings import Finding, did_you_mean, error
from clustergen.model.accounts import ANY_GPU
from clustergen.model.cluster import Cluster
from clustergen.slurm.config import SlurmConfig


def priced_names(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    on_nodes = (one.type for group in cluster.nodes.values() for one in group.gpus if one.type)
    types = {ANY_GPU, *cluster.gpu_types, *on_nodes}
    for name in (name for name in cluster.rates.gpu_hour if name not in types):
        fix = did_you_mean(
            name, types, "name a type of a node, or keep a former one under gpu_types"
        )
        place = cluster.place("rates", "gpu_hour", name)
        yield error(
            "unknown-gpu-type", f"there is a rate for {name}, which no node has", fix, place
        )
    for name in (name for name in cluster.rates.partitions if name not in cluster.partitions):
        fix = did_you_mean(name, cluster.partitions, "name one under partitions")
        place = cluster.place("rates", "partitions", name)
        yield error("unknown-partition", f"there is no partition {name}", fix, place)


CHECKS = (priced_names,)
