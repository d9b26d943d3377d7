"""GPU types, placement, NVLink, MIG and dead cards."""

from collections.abc import Iterator

from clustergen import catalog
from clustergen.findings import Finding, Place, did_you_mean, error, warning
from clustergen.host.hardware.nvidia.mig_placement import place as place_instances
from clustergen.host.spec.node_spec import Card
from clustergen.model.accounts import ANY_GPU
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.gpus import (
    declared_gpus,
    is_shared_in_part,
    prototype,
    slurm_type,
    undetected_name,
)
from clustergen.slurm.config import SlurmConfig


def gpu_types(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    known = [*cluster.gpu_types, *catalog.PRODUCTS]
    for name, group in cluster.nodes.items():
        for index, gpu_set in enumerate(group.gpus):
            type_ = gpu_set.type
            if type_ and type_ not in cluster.gpu_types and type_.lower() not in catalog.PRODUCTS:
                product = catalog.card_called(type_)
                fix = f"add {type_}: {{product: {product or '...'}}} under gpu_types"
                if not product:
                    fix = did_you_mean(type_, known, fix)
                yield error(
                    "unknown-gpu-type",
                    f'"{type_}" is neither built in nor under gpu_types',
                    fix,
                    cluster.place("nodes", name, "gpus", index, "type"),
                )
        for key in (key for key in group.gres if key.lower() in ("gpu", "shard", "mps")):
            place = cluster.place("nodes", name, "gres", key)
            yield error(
                "reserved-name",
                f"{key} cannot be declared under gres",
                "declare it under gpus",
                place,
            )
    for name in cluster.gpu_types:
        if slurm_type(cluster, name) in (ANY_GPU, "no_consume"):
            place = cluster.place("gpu_types", name)
            yield error("reserved-name", f"{name} cannot be a GPU's type", "rename it", place)


def placement(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for line in config.nodes:
        group, minors = cluster.nodes[line.group], []
        for index, gpu_set in enumerate(group.gpus):
            place = cluster.place("nodes", line.group, "gpus", index)
            minors += gpu_set.minors
            if gpu_set.minors and gpu_set.size != len(gpu_set.minors):
                message = f"count is {gpu_set.count}, and minors lists {len(gpu_set.minors)}"
                yield error("gres-count", message, "remove count", place)
            if gpu_set.socket is not None and "CoresPerSocket" not in line:
                message = "a GPU's socket means nothing without the CPU layout"
                yield error("gpu-socket", message, "add sockets and cores_per_socket", place)
            elif (gpu_set.socket or 0) >= line.layout.sockets:
                message = f"there is no socket {gpu_set.socket} among {line.layout.sockets}"
                yield error("gpu-socket", message, "count sockets from 0", place)
        # Without detection, the same mistake is found in gres.conf.
        if len(set(minors)) < len(minors) and line.declared and line.declared.autodetect:
            place = cluster.place("nodes", line.group, "gpus")
            yield error(
                "gres-file-repeated",
                "a device's minor number is given twice",
                "give each once",
                place,
            )


def links(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, group in cluster.nodes.items():
        rows, count = group.links, sum(gpu_set.size for gpu_set in group.gpus)
        pairs = [(i, j) for i in range(count) for j in range(count)]
        if not rows:
            continue
        if len(rows) != count or any(len(row) != count for row in rows):
            problem = f"links needs {count} rows of {count}, one for each GPU"
        elif any((rows[i][j] == -1) != (i == j) for i, j in pairs):
            problem = "each row of links needs -1 in its own column and nowhere else"
        elif uneven := [(i, j) for i, j in pairs if rows[i][j] != rows[j][i]]:
            problem = "GPUs {} and {} disagree on the links between them".format(*uneven[0])
        else:
            continue
        fix = "copy the NV counts from `nvidia-smi topo -m`, with -1 for X and 0 for the rest"
        yield error("gres-links", problem, fix, cluster.place("nodes", name, "links"))


def mig_layouts(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, group in cluster.nodes.items():
        for gpu in {
            gpu.position: gpu for gpu in declared_gpus(cluster, group) if gpu.card.mig
        }.values():
            place = cluster.place("nodes", name, "gpus", gpu.position, "mig")
            yield from _mig_fits(gpu.card, place)
            if gpu.sharing:
                message = "a card is either split by MIG or shared by shards or MPS"
                yield error("gpu-sharing", message, "keep one for these cards", place)


def shares_in_a_failover(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if cluster.controllers.size < 2 or config.release < "24.11":
        return
    for name, group in cluster.nodes.items():
        gpus = declared_gpus(cluster, group)
        shared = (gpu for gpu in gpus if gpu.sharing and gpu.card.type and not gpu.card.mig)
        if odd := next((gpu for gpu in shared if is_shared_in_part(gpu, gpus)), None):
            message = (
                "Slurm can drain these nodes when a backup controller takes over, because only "
                "some of their types of GPU have shards or MPS"
            )
            fix = "share every type on these nodes, or none; a node with MIG can share none"
            place = cluster.place("nodes", name, "gpus", odd.position)
            yield error("gpu-sharing", message, fix, place)


def fits(model: catalog.Model, layout: tuple[str, ...]) -> bool:
    profiles = model.profiles
    if not set(layout) <= profiles.keys():
        return False
    wanted = [profiles[name] for name in layout]
    compute = max(profile.compute for profile in profiles.values())
    within = sum(profile.compute for profile in wanted) <= compute
    return within and place_instances([profile.slots for profile in wanted]) is not None


def _mig_fits(card: Card, place: Place | None) -> Iterator[Finding]:
    models = catalog.candidates(card.product, card.memory)
    capable = [model for model in models if model.mig]
    if not models or (not capable and models[0].type.startswith("gb")):
        message = f"the MIG profiles of {card.label} are not known, so only the node can tell"
        yield warning("mig-unchecked", message, "compare with `nvidia-smi mig -lgip`", place)
    elif not capable:
        yield error("mig-layout", f"the {models[0].nvml_name} has no MIG", "use shards", place)
    elif not any(fits(model, card.mig) for model in capable):
        model = next((m for m in capable if set(card.mig) <= m.profiles.keys()), capable[0])
        unknown = sorted(set(card.mig) - model.profiles.keys())
        problem = f"has no profile {unknown[0]}" if unknown else f"cannot hold {'+'.join(card.mig)}"
        fix = f"choose from {', '.join(model.profiles)}, within one card's compute and memory"
        yield error("mig-layout", f"the {model.nvml_name} {problem}", fix, place)


def _why_detection_fails(config: SlurmConfig, host: str, cards: int) -> str | None:
    """With a dead card left out. Its instances are removed, so that Slurm detects none of them."""
    line = config.line_of[host]
    if not (line.declared and line.declared.autodetect):
        return None
    if config.release == "22.05":
        return "Slurm 22.05 stops on a card that has MIG on and no instance"
    if line.amount("gpu") < cards:  # each detected GPU gets a link count for every card
        return (
            f"Slurm drains a node that has fewer GPUs left than the {cards} cards that it detects"
        )
    return None


def detected_types(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for line in (line for line in config.nodes if line.declared and line.declared.autodetect):
        for gpu in declared_gpus(cluster, cluster.nodes[line.group]):
            card = gpu.card
            if not card.mig and card.socket is None and (name := undetected_name(card)):
                yield warning(
                    "gpu-type-undetected",
                    f"AutoDetect calls this card {name}, of which {card.type} is no part, so Slurm "
                    "does not learn which cores are near it",
                    "give these GPUs their socket, or a type that is a part of that name",
                    cluster.place("nodes", line.group, "gpus", gpu.position),
                )


def rounded_profiles(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """These instances of an A100 have 39.25 and 79 GiB."""
    for name, group in cluster.nodes.items() if config.release == "22.05" else ():
        for gpu in (gpu for gpu in declared_gpus(cluster, group) if gpu.card.product == "A100"):
            for profile in {"3g.40gb", "4g.40gb", "7g.80gb"}.intersection(gpu.card.mig):
                yield warning(
                    "gpu-type-undetected",
                    f"Slurm 22.05 rounds an instance's memory down, so it may not detect {profile}",
                    "upgrade Slurm to 23.02.6 or later, or choose smaller profiles",
                    cluster.place("nodes", name, "gpus", gpu.position, "mig"),
                )


def dead_gpus(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for host, exception in cluster.exceptions.items():
        dead = exception.dead_gpus
        if not dead or host not in config.line_of:
            continue
        group = cluster.nodes[config.line_of[host].group]
        gpus, place = declared_gpus(cluster, group), cluster.place("exceptions", host, "dead_gpus")
        minors = [gpu.minor for gpu in dead if gpu.minor is not None]
        alike = len({(gpu.card._replace(minor=0), *gpu.sharing) for gpu in gpus}) == 1
        if len({gpu.pci for gpu in dead}) < len(dead) or len(set(minors)) < len(minors):
            problem, fix = "lists a dead GPU twice", "list each once"
        elif len(dead) > len(gpus) or set(minors) - {gpu.card.minor for gpu in gpus}:
            problem, fix = "has no such GPU", "check the count and the minors against its group"
        elif len(minors) < len(dead) and not alike:
            problem = "has GPUs that differ, so the address does not say which one is dead"
            fix = f"write {{pci: {dead[0].pci}, minor: N}}, with the minor that it had"
        elif group.gres_conf is not None:
            problem = "has its gres.conf written out, which cannot be changed for one host"
            fix = "declare the group's GPUs under gpus alone, or give the host a group of its own"
        elif why := _why_detection_fails(config, host, len(gpus)):
            problem = f"has other cards with MIG, which needs AutoDetect, and {why}"
            fix = (
                "mark it down (down: true), or give it a group of its own that has no mig, and "
                "leave the GPU out there"
            )
        else:
            continue
        yield error("dead-gpu", f"{host} {problem}", fix, place)


def billing(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for record in config.partitions:
        partition, lines = cluster.partitions[record.name], config.members(record)[0]
        present = {g.type or g.name for line in lines for g in line.gres}
        for name in partition.billing.gpus:
            if slurm_type(cluster, name) not in present:
                yield error(
                    "unknown-gpu-type",
                    f'partition "{record.name}" bills {name}, which none of its nodes has',
                    did_you_mean(name, present, "remove it"),
                    cluster.place("partitions", record.name, "billing", "gpus", name),
                )
        names = {s.type for line in lines for s in cluster.nodes[line.group].gpus if s.type}
        overridden = {slurm_type(cluster, name) for name in partition.billing.gpus}
        prices: dict[str | None, tuple[str, float | None]] = {}
        for name in sorted(names):
            price = cluster.gpu_types[name].billing if name in cluster.gpu_types else None
            type_ = prototype(cluster, name).type
            other, other_price = prices.setdefault(type_, (name, price))
            if price != other_price and type_ not in overridden:
                yield error(
                    "billing-ambiguous",
                    f'{other} and {name} are both gpu:{type_} in "{record.name}", at two prices',
                    "give them one billing weight, or types of their own",
                    cluster.place("gpu_types", name, "billing"),
                )


CHECKS = (
    gpu_types,
    placement,
    links,
    mig_layouts,
    shares_in_a_failover,
    detected_types,
    rounded_profiles,
    dead_gpus,
    billing,
)
