"""From what probes saw to node groups. Pure."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen import catalog, hostlist
from clustergen.findings import Finding, Json, error, warning
from clustergen.host.hardware.checks.compare import compare
from clustergen.host.hardware.checks.compare_gpus import all_gpus, link_counts, sockets_of
from clustergen.host.spec.hardware_facts import Gpu, HardwareFacts, Host
from clustergen.host.spec.node_spec import (
    AMD,
    FIRST_RENDER_MINOR,
    Card,
    NodeSpec,
    is_memory,
    is_product,
)
from clustergen.model.hardware import GpuType
from clustergen.model.values import Mebibytes

_MAKERS = re.compile(r"\b(simulated|amd|instinct|nvidia|tesla|geforce|quadro|generation)\b", re.I)
_SAME_MEMORY = 0.98  # firmware and kernel versions move the total a little


class Found(NamedTuple):
    """A GPU, as far as it matters to a declaration."""

    product: str
    memory: int | None
    socket: int | None
    mig: tuple[str, ...]
    minor: int | None
    links: tuple[int, ...]
    vendor: str


class Shape(NamedTuple):
    layout: tuple[int, int, int]
    cpus: int
    gpus: tuple[Found, ...]
    nvswitch: bool


class Group(NamedTuple):
    shape: Shape
    hosts: list[str]
    memory: int  # the least of its hosts', in MiB


class Discovery(NamedTuple):
    model: Json  # gpu_types and nodes
    findings: list[Finding]


def _product(name: str) -> str:
    known = [
        model.product
        for model in (*catalog.MODELS, *catalog.AMD_MODELS)
        if is_product(model.product, name)
    ]
    rest = _MAKERS.sub("", name).split()
    # An RTX 3080 Ti or Laptop GPU is not the RTX 3080 that its name contains.
    variant = {"ti", "super", "laptop"} & {word.lower() for word in rest}
    fitting = [p for p in known if variant <= set(p.lower().split())]
    return max(fitting, key=len) if fitting else " ".join(rest) or name


def _found(gpu: Gpu, gpus: Sequence[Gpu], host: Host) -> Found:
    sockets = sockets_of(gpu, host)
    links = link_counts(gpu, gpus)
    return Found(
        _product(gpu.name or "GPU"),
        gpu.memory and round(gpu.memory / 1024) * 1024,
        sockets[0] if len(sockets) == 1 else None,
        tuple(sorted(gpu.mig or ())),
        gpu.minor,
        links,
        gpu.vendor,
    )


def _amd_gpus(seen: HardwareFacts) -> list[Gpu]:
    """The graphics in a CPU have no name, and are not for jobs."""
    return [] if seen.nvml.gpus else [gpu for gpu in seen.amd.gpus if gpu.name]


def _main_memory(seen: HardwareFacts, host: Host) -> int:
    """On Grace, a node with no CPU is a GPU's memory. Elsewhere it is CXL, which jobs can use."""
    is_grace = any(re.search(r"\bG[HB]\d{3}\b", gpu.name or "") for gpu in seen.nvml.gpus)
    return (host.memory or 1) - (seen.memory_without_cpus if is_grace else 0)


def _shape(seen: HardwareFacts, host: Host) -> Shape:
    gpus, cores = seen.nvml.gpus or _amd_gpus(seen), host.cores or host.cpus
    return Shape(
        (len(host.sockets), cores // len(host.sockets), host.cpus // cores),
        host.cpus,
        tuple(_found(gpu, gpus, host) for gpu in gpus),
        bool(host.nvswitches),
    )


def _faults(name: str, seen: HardwareFacts) -> list[Finding]:
    """What `validate` would say even if the node were declared just as it is."""
    if amd := _amd_gpus(seen):
        return compare(
            name, NodeSpec(tuple(Card(gpu.minor or 0) for gpu in amd), vendor=AMD), seen, ""
        )
    on_bus = seen.host.pci_gpus if seen.host and seen.nvml.error else {}
    minors = [gpu.minor for gpu in all_gpus(seen)] or list(range(len(on_bus)))
    layouts = [tuple(gpu.mig or ()) for gpu in all_gpus(seen)] or [()] * len(minors)
    cards = tuple(Card(minor or 0, mig=mig) for minor, mig in zip(minors, layouts, strict=True))
    return compare(name, NodeSpec(cards, by_minor=False), seen, "")


def _groups(nodes: Mapping[str, tuple[Shape, int]]) -> list[Group]:
    groups: list[Group] = []
    latest: dict[Shape, int] = {}
    for name, (shape, memory) in sorted(nodes.items(), key=lambda item: item[1][1]):
        if shape not in latest or groups[latest[shape]].memory < memory * _SAME_MEMORY:
            latest[shape] = len(groups)
            groups.append(Group(shape, [], memory))
        groups[latest[shape]].hosts.append(name)
    for group in groups:
        group.hosts.sort(key=hostlist.natural)
    return sorted(groups, key=lambda group: hostlist.natural(group.hosts[0]))


def _lack(odd: Group, usual: Group) -> str | None:
    """What `odd` lacks, if it looks like one of `usual` with a part missing."""
    own, theirs = (Counter(gpu[:2] for gpu in group.shape.gpus) for group in (odd, usual))
    missing = (theirs - own).total()
    if len(odd.hosts) > len(usual.hosts) or odd.shape.layout != usual.shape.layout:
        return None
    if own and own < theirs and missing <= max(theirs.total() // 4, 1):
        return f"{own.total()} GPUs, where {{}} {theirs.total()}"
    if own == theirs and 0.75 * usual.memory <= odd.memory < _SAME_MEMORY * usual.memory:
        return f"{odd.memory} MiB of memory, where {{}} {usual.memory}"
    return None


def _near_twins(groups: list[Group]) -> Iterator[Finding]:
    """Puts a near-twin in its siblings' group, where `validate` goes on naming what it lacks."""
    for odd in list(groups):
        for usual in groups:
            if lack := _lack(odd, usual):
                others = (
                    f"{hostlist.fold(usual.hosts)} {'has' if len(usual.hosts) == 1 else 'have'}"
                )
                message = f"this looks like a fault: {lack.format(others)}; it is listed with them"
                fix = "fix it, give it an exception, or if it was built so, discover it alone"
                yield warning("near-twin", message, fix, nodes=odd.hosts)
                usual.hosts[:] = sorted([*usual.hosts, *odd.hosts], key=hostlist.natural)
                groups.remove(odd)
                break


def _type_names(
    groups: list[Group], declared: Mapping[str, GpuType]
) -> tuple[dict[tuple[str, int | None], str], Json]:
    """A name for each product and size, and the gpu_types that the model does not have yet."""
    kinds = {(gpu.product, gpu.memory): gpu.vendor for group in groups for gpu in group.shape.gpus}
    names: dict[tuple[str, int | None], str] = {}
    new: Json = {}
    for product, memory in kinds:
        fitting = (
            name
            for name, known in declared.items()
            if (known.product or catalog.PRODUCTS.get(name, "")).lower() == product.lower()
            and (not (known.memory and memory) or is_memory(known.memory, memory))
        )
        if name := next(fitting, ""):
            names[product, memory] = name
            continue
        name = re.sub(r"[^a-z0-9]", "", product.lower())
        name = name if name[:1].isalpha() else f"gpu{name}"
        if name in declared or sum(other == product for other, _ in kinds) > 1:
            name = f"{name}_{(memory or 0) // 1024}g"
        names[product, memory] = name
        new[name] = {"product": product} | ({"memory": Mebibytes(memory).text} if memory else {})
        if kinds[product, memory] == AMD and not catalog.is_instinct(product):
            new[name]["vendor"] = AMD
    return names, new


def _gpu_sets(gpus: Sequence[Found], names: Mapping[tuple[str, int | None], str]) -> Iterator[Json]:
    first = FIRST_RENDER_MINOR if gpus and gpus[0].vendor == AMD else 0
    in_order = [gpu.minor for gpu in gpus] == list(range(first, first + len(gpus)))
    for (product, memory, socket, mig), run in itertools.groupby(gpus, lambda gpu: gpu[:4]):
        minors = [gpu.minor for gpu in run]
        entry: Json = {"type": names[product, memory]}
        entry |= {"count": len(minors)} if in_order or None in minors else {"minors": minors}
        entry |= {} if socket is None else {"socket": socket}
        yield entry | ({"mig": dict(Counter(mig))} if mig else {})


def _declaration(group: Group, names: Mapping[tuple[str, int | None], str]) -> Json:
    shape = group.shape
    sockets, cores, threads = shape.layout
    even = sockets * cores * threads == shape.cpus  # not so with performance and efficiency cores
    gpus = shape.gpus if even else [gpu._replace(socket=None) for gpu in shape.gpus]
    offered = group.memory * 97 // 100
    fields: Json = {"hosts": hostlist.fold(group.hosts)}
    layout = {"sockets": sockets, "cores_per_socket": cores, "threads_per_core": threads}
    fields |= layout if even else {"cpus": shape.cpus}
    fields["real_memory"] = Mebibytes(offered // 1024 * 1024 if offered > 16384 else offered).text
    fields["gpus"] = list(_gpu_sets(gpus, names))
    linked = any(count > 0 for gpu in gpus for count in gpu.links)
    fields["links"] = [list(gpu.links) for gpu in gpus] if linked else []
    fields["nvswitch"] = shape.nvswitch
    return {key: value for key, value in fields.items() if value}


def discover(
    seen: Mapping[str, HardwareFacts], types: Mapping[str, GpuType] = {}, taken: Sequence[str] = ()
) -> Discovery:
    """`types` and `taken`, the names of groups and hosts, are those of the model to add to."""
    findings: list[Finding] = []
    nodes = {}
    for name, one in seen.items():
        findings += (faults := _faults(name, one))
        blind = any(not gpu.answers or not gpu.name for gpu in all_gpus(one))
        if (
            not one.host
            or not one.host.sockets
            or blind
            or (faults and one.nvml.error and not _amd_gpus(one))
        ):
            message = "this host is left out, because some of its hardware could not be read"
            findings.append(error("not-discovered", message, "fix it first", nodes=[name]))
        else:
            nodes[name] = (_shape(one, one.host), _main_memory(one, one.host))
    groups = _groups(nodes)
    findings += _near_twins(groups)
    names, new_types = _type_names(groups, types)
    declared: Json = {}
    for group in groups:
        stem = "_".join(dict.fromkeys(names[g.product, g.memory] for g in group.shape.gpus))[:56]
        choices = (f"{stem or 'cpu'}{f'_{n}' if n > 1 else ''}" for n in itertools.count(1))
        name = next(n for n in choices if n not in declared and n not in seen and n not in taken)
        declared[name] = _declaration(group, names)
    model = {"gpu_types": new_types, "nodes": declared}
    return Discovery({key: value for key, value in model.items() if value}, findings)
