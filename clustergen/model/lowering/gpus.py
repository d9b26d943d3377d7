"""One GPU declaration, as cards, Gres= entries and gres.conf lines."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from clustergen import catalog, hostlist
from clustergen.host.spec.node_spec import (
    AMD,
    FIRST_RENDER_MINOR,
    NVIDIA,
    Card,
    NodeSpec,
    detected_name,
)
from clustergen.model.cluster import Cluster
from clustergen.model.hardware import GpuSet, HostException, NodeGroup
from clustergen.slurm.config import Gres, Record, Setting


class Gpu(NamedTuple):
    card: Card
    set: GpuSet
    position: int  # of the set, in the group's gpus

    @property
    def sharing(self) -> list[tuple[str, int]]:
        pairs = (("shard", self.set.shards), ("mps", self.set.mps))
        return [(name, count) for name, count in pairs if count]


def slurm_type(cluster: Cluster, name: str) -> str:
    """In lower case, as the database stores it, unless a site's jobs already spell it otherwise."""
    declared = cluster.gpu_types.get(name)
    if declared and declared.type and not cluster.is_production:
        return declared.type
    return ((declared and declared.type) or name).lower()


def prototype(cluster: Cluster, name: str | None) -> Card:
    if name is None:
        return Card(0)
    declared, type_ = cluster.gpu_types.get(name), slurm_type(cluster, name)
    built_in = catalog.PRODUCTS.get(name.lower()) or catalog.PRODUCTS.get(type_.lower())
    product = (declared and declared.product) or built_in
    return Card(0, type_, product, int(declared.memory) if declared and declared.memory else None)


def vendor_of_type(cluster: Cluster, name: str | None) -> str:
    declared = cluster.gpu_types.get(name or "")
    inferred = AMD if catalog.is_instinct(prototype(cluster, name).product) else NVIDIA
    return (declared and declared.vendor) or inferred


def vendor_of(cluster: Cluster, group: NodeGroup) -> str:
    """`check` refuses a group with two."""
    return vendor_of_type(cluster, group.gpus[0].type) if group.gpus else NVIDIA


def declared_gpus(cluster: Cluster, group: NodeGroup) -> list[Gpu]:
    """In PCI order, which is the order of declaration."""
    claimed = {minor for gpu_set in group.gpus for minor in gpu_set.minors}
    first = FIRST_RENDER_MINOR if vendor_of(cluster, group) == AMD else 0
    free = (minor for minor in itertools.count(first) if minor not in claimed)
    gpus: list[Gpu] = []
    for index, gpu_set in enumerate(group.gpus):
        mig = tuple(name for name, count in sorted(gpu_set.mig.items()) for _ in range(count))
        card = prototype(cluster, gpu_set.type)._replace(socket=gpu_set.socket, mig=mig)
        for minor in gpu_set.minors or itertools.islice(free, gpu_set.size):
            links = tuple(group.links[len(gpus)]) if len(gpus) < len(group.links) else ()
            gpus.append(Gpu(card._replace(minor=minor, links=links), gpu_set, index))
    return gpus


def without_dead(gpus: list[Gpu], exception: HostException) -> list[Gpu]:
    """Where the cards are all alike, it does not matter which one goes: the last."""
    dead = {gpu.minor for gpu in exception.dead_gpus if gpu.minor is not None}
    kept = [index for index, gpu in enumerate(gpus) if gpu.card.minor not in dead]
    kept = kept[: max(len(gpus) - len(exception.dead_gpus), 0)]

    def relinked(card: Card) -> Card:
        return card._replace(links=tuple(card.links[i] for i in kept if i < len(card.links)))

    return [gpus[index]._replace(card=relinked(gpus[index].card)) for index in kept]


def undetected_name(card: Card) -> str | None:
    """What AutoDetect calls the card, if it is known that its Type is no part of that."""
    models = catalog.candidates(card.product, card.memory) if card.product and card.type else []
    names = [detected_name(model.nvml_name) for model in models]
    is_part = any((card.type or "").lower() in name for name in names)
    return names[0] if names and not is_part else None


def is_shared_in_part(gpu: Gpu, gpus: list[Gpu]) -> bool:
    """Whether a type of GPU or a MIG instance on the node lacks this GPU's shards or MPS."""
    types = {one.card.type for one in gpus}
    shared = {one.card.type for one in gpus if dict(one.sharing).keys() >= dict(gpu.sharing).keys()}
    return shared != types or any(one.card.mig for one in gpus)


def _type_of_shares(cluster: Cluster, gpu: Gpu, gpus: list[Gpu]) -> str | None:
    """Shards and MPS always get their GPU's type. Before 26.05, a backup controller that takes
    over drains the node unless the files say so too.

    If a type on the node has none, Slurm refuses a node whose files name the other types.
    """
    if is_shared_in_part(gpu, gpus):
        return None
    can_fail_over = cluster.controllers.size > 1
    return gpu.card.type if can_fail_over and cluster.slurm.version < "26.05" else None


def gres_entries(cluster: Cluster, gpus: list[Gpu]) -> list[Gres]:
    types = Counter(name for gpu in gpus for name in gpu.card.mig or [gpu.card.type])
    shared: Counter[tuple[str, str | None]] = Counter()
    for gpu in gpus:
        shared.update({(name, _type_of_shares(cluster, gpu, gpus)): n for name, n in gpu.sharing})
    return [
        *(Gres("gpu", type_, count) for type_, count in types.items()),
        *(Gres(name, type_, count) for (name, type_), count in shared.items()),
    ]


def gres_lines(
    cluster: Cluster, group: str, nodes: str, gpus: list[Gpu], expected: NodeSpec, cores: int
) -> Iterator[Record]:
    """`cores` is the size of a socket. MIG instances get no line: only detection can name them."""

    def record(index: int, **pairs: object) -> Record:
        place = cluster.place("nodes", group, "gpus", index)
        pairs = {"NodeName": nodes, **pairs}
        return Record(Setting(key, str(value), place) for key, value in pairs.items() if value)

    if expected.autodetect:
        yield record(0, AutoDetect="nvml")
    whole = [gpu for gpu in gpus if not gpu.card.mig]
    runs = [list(run) for _, run in itertools.groupby(whole, lambda g: (g.position, g.card.links))]
    files = [hostlist.fold(expected.device_file(gpu.card) for gpu in run) for run in runs]
    for run, file in zip(runs, files, strict=True):
        card, placement = run[0].card, {}
        # Under detection, Cores= or Links= that differ from NVML's would cost the node its GPU.
        # But Slurm pairs no detected card with a line whose File is a link, or whose Type differs.
        if not expected.autodetect or expected.dead_gpus or undetected_name(card):
            if card.socket is not None:
                placement["Cores"] = f"{card.socket * cores}-{(card.socket + 1) * cores - 1}"
            placement["Links"] = ",".join(map(str, card.links)) if len(whole) == len(gpus) else ""
        if not expected.autodetect:
            # Without it Slurm sets every vendor's variables, such as ROCR_VISIBLE_DEVICES.
            placement["Flags"] = f"{expected.vendor}_gpu_env" if cluster.is_production else ""
        yield record(run[0].position, Name="gpu", Type=card.type, File=file, **placement)
    for run, file in zip(runs, files, strict=True):
        for name, count in run[0].sharing:
            type_ = _type_of_shares(cluster, run[0], gpus)
            yield record(run[0].position, Name=name, Type=type_, Count=count * len(run), File=file)
