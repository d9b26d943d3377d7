"""What a job costs in fair-share: a partition's TRESBillingWeights."""

from collections.abc import Iterator

from clustergen import catalog
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.draft import Lowering
from clustergen.model.lowering.gpus import Gpu, declared_gpus, slurm_type
from clustergen.model.lowering.job_defaults import memory_per_cpu
from clustergen.model.scheduling import Partition
from clustergen.slurm.config import NodeLine


def _number(weight: float) -> str:
    return f"{weight:.6f}".rstrip("0").rstrip(".")


def weights(work: Lowering, partition: Partition, lines: list[NodeLine]) -> Iterator[str]:
    """By default a GPU or a GiB costs the CPUs that go with it, and a job pays for the largest."""
    cluster, billing = work.cluster, partition.billing
    if not cluster.accounting.enabled or not lines:
        return
    declared = {slurm_type(cluster, name): weight for name, weight in billing.gpus.items()}
    gpus = dict(_gpu_weights(work, lines, declared))
    cpu, memory = billing.cpu, billing.memory_per_gib
    if work.production and memory is None:
        memory = 1024 / max(map(memory_per_cpu, lines))
    if gpus or memory is not None or cpu is not None:
        yield f"CPU={_number(1 if cpu is None else cpu)}"
    if memory is not None:
        yield f"Mem={_number(memory)}G"
    yield from (f"GRES/{name}={_number(weight)}" for name, weight in gpus.items())


def _stated(cluster: Cluster, gpu: Gpu, declared: dict[str, float]) -> float | None:
    gpu_type = cluster.gpu_types.get(gpu.set.type or "")
    return declared.get(gpu.card.type or "", gpu_type.billing if gpu_type else None)


def _floors(work: Lowering, declared: dict[str, float]) -> dict[str | None, float]:
    """For each product, the highest price of a card that it outclasses, in whichever partition."""
    prices: dict[str | None, float] = {}
    for group, line in work.sound_lines.items():
        gpus = declared_gpus(work.cluster, work.cluster.nodes[group])
        for gpu in gpus:
            stated = _stated(work.cluster, gpu, declared)
            price = line.layout.cpus // len(gpus) if stated is None else stated
            prices[gpu.card.product] = max(price, prices.get(gpu.card.product, 0))
    return {
        product: max((prices[one] for one in prices if catalog.outclasses(product, one)), default=0)
        for product in prices
    }


def _gpu_weights(
    work: Lowering, lines: list[NodeLine], declared: dict[str, float]
) -> Iterator[tuple[str, float]]:
    cluster, seen, stated = work.cluster, set(), tuple(declared.items())
    if stated not in work.price_floors:
        work.price_floors[stated] = _floors(work, declared)
    floors = work.price_floors[stated]
    for line in lines:
        gpus = declared_gpus(cluster, cluster.nodes[line.group])
        for gpu in gpus:
            weight = _stated(cluster, gpu, declared)
            if weight is None and work.production:
                weight = max(line.layout.cpus // len(gpus), floors[gpu.card.product], 1)
            slices = sum(int(profile[0]) for profile in gpu.card.mig)
            parts = [(f"gpu:{p}", int(p[0]) / slices) for p in gpu.card.mig] or [
                (f"gpu:{gpu.card.type}" if gpu.card.type else "gpu", 1.0),
                *((name, 1 / count) for name, count in gpu.sharing),
            ]
            for name, part in parts:
                cost = declared.get(name.removeprefix("gpu:"), weight and weight * part)
                if cost is not None and name not in seen:
                    seen.add(name)
                    yield name, cost
