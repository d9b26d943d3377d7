"""What Slurm's own files say of a node's hardware, where no model says more."""

import re

from clustergen import catalog
from clustergen.host.spec.node_spec import Card, NodeSpec
from clustergen.slurm import gres
from clustergen.slurm.config import NodeLine, Record

_PROFILE = re.compile(r"[0-9]g\.[0-9]+gb")
_INSTANCE_FILES = "/dev/nvidia-caps/"
_FILE_KEYS = ("File", "Files", "MultipleFiles")


def of_layout(line: NodeLine) -> NodeSpec:
    return NodeSpec(
        sockets=line.layout.sockets if "Sockets" in line or "SocketsPerBoard" in line else None,
        cores_per_socket=line.number("CoresPerSocket"),
        threads_per_core=line.number("ThreadsPerCore"),
        cpus=line.layout.cpus,
        real_memory=line.number("RealMemory"),
    )


def socket_of(line: NodeLine, record: Record) -> int | None:
    per_socket = line.layout.cores_per_socket
    sockets = {core // per_socket for core in gres.cores(record) or ()}
    return sockets.pop() if len(sockets) == 1 and "CoresPerSocket" in line else None


def _card(minor: int, type_: str | None) -> Card:
    return Card(minor, type_, catalog.product_named(type_ or ""))


def _listed(line: NodeLine, records: list[Record]) -> list[Card] | None:
    """None if a device is not NVIDIA's."""
    cards = []
    for record in records:
        links = tuple(int(n) for n in record.items("Links") if re.fullmatch(r"-?[0-9]{1,4}", n))
        for file in (file for file in gres.files(record) if not file.startswith(_INSTANCE_FILES)):
            device = re.fullmatch(r"/dev/(?:nvidia|clustergen/gpu)([0-9]{1,3})", file)
            if not device:
                return None
            card = _card(int(device[1]), record.text("Type") or None)
            cards.append(card._replace(socket=socket_of(line, record), links=links))
    return cards


def of_files(line: NodeLine, records: list[Record]) -> NodeSpec:
    """Gres= says how many GPUs there are; gres.conf, where it agrees, says which."""
    entries = [entry for entry in line.gres if entry.name.lower() == "gpu"]
    types = [entry.type for entry in entries for _ in range(min(entry.amount, 1024))]
    pool = tuple(match[0] for type_ in types if (match := _PROFILE.search(type_ or "")))
    whole = [type_ for type_ in types if not _PROFILE.search(type_ or "")]
    detection = gres.autodetect(records) if types else ""
    expected = of_layout(line)._replace(
        autodetect=detection == "nvml",
        detects_without_nvml=detection == "nvidia",
        mig_pool=pool,
        owns_mig=False,
    )
    devices = gres.named(records, "gpu")
    names_instances = any(_INSTANCE_FILES in r.text(key) for r in devices for key in _FILE_KEYS)
    if detection == "nvml" and not names_instances:
        typed = (type_ for type_ in types if type_ and _PROFILE.search(type_))
        expected = expected._replace(mig_types=tuple(dict.fromkeys(typed)))
    listed = _listed(line, devices) if types else []
    if listed is None or detection in ("rsmi", "amd", "oneapi", "nrt", "tpu"):
        return expected._replace(foreign_gpus=True)
    named = sorted((card.type or "").lower() for card in listed)
    if len(listed) == len(whole) and (
        not any(whole) or named == sorted(map(str.lower, map(str, whole)))
    ):
        return expected._replace(cards=tuple(listed))
    return expected._replace(
        cards=tuple(map(_card, range(len(whole)), whole)),
        by_minor=False,
        counts_instances=detection == "nvml" or names_instances,
    )
