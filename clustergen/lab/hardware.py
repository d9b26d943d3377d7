"""The simulated machine that a healthy node of a declaration would be."""

import hashlib
import itertools
import uuid
from collections.abc import Iterator

from clustergen import catalog
from clustergen.host.spec import node_spec as declared
from clustergen.lab.host.machine import Card, Machine, Port
from clustergen.lab.host.tree import SWITCHES
from clustergen.model.checks.gpus import fits
from clustergen.slurm.config import NodeLine

_SWITCH_LINKS = 18
_BEFORE_AMPERE = ("k80", "p100", "v100", "v100s", "t4", "rtx8000")
_WITH_GPM = ("h100", "h200", "gh200", "b200", "gb200", "gb300")
_WITHOUT_ECC = ("gtx1080", "rtx2080ti", "rtx3080", "rtx3090", "rtx4090", "rtx5090")


def _model(card: declared.Card) -> catalog.Model:
    product = card.product or ("H100" if card.mig else "T4")
    known = catalog.candidates(product, card.memory)
    fitting = [model for model in known if not card.mig or fits(model, card.mig)]
    made_up = catalog.Model("", product, f"NVIDIA {product}", card.memory or 16384)
    return next(iter(fitting or known), made_up)


def _health(model: catalog.Model, expected: declared.NodeSpec) -> dict[str, int]:
    values = {"pcie_width": 16, "pcie_max_width": 16, "pcie_generation": 4, "recovery": 0}
    values |= {"clock_reasons": 1, "temperature": 35, "temperature_limit": 87, "persistence": 1}
    values |= {"default_power_limit": 400_000, "power_limit": (expected.power_limit or 400) * 1000}
    values |= {f"field{counter}": 0 for counter in (38, 45, 52, 59, 94)}
    values |= {} if model.type in _WITHOUT_ECC else {"ecc_errors": 0, "remap_pending": 0}
    values |= {} if model.type in (*_WITHOUT_ECC, *_BEFORE_AMPERE) else {"remap_failed": 0}
    values |= {"gpm": 1} if model.type in _WITH_GPM else {}
    return values | ({"fabric": 3} if expected.nvswitch else {})


def _ports(node: str, expected: declared.NodeSpec) -> Iterator[Port]:
    named = {name for ports in expected.ports for name in ports.adapters}
    free = (name for n in itertools.count() if (name := f"mlx5_{n}") not in named)
    for ports in expected.ports:
        for adapter in itertools.islice(itertools.chain(ports.adapters, free), ports.number):
            guid = hashlib.sha256(f"{node} {adapter}".encode()).hexdigest()[:14] + "00"
            yield Port(adapter, ports.link_layer, ports.rate or 200, guid)


def _cards(node: str, expected: declared.NodeSpec, sockets: int) -> Iterator[Card]:
    slots = (f"0000:{bus:02x}:00.0" for bus in range(0x17, 0xF0, 3))
    addresses = [address for address in slots if address not in expected.dead_gpus]
    first = declared.FIRST_RENDER_MINOR if expected.vendor == declared.AMD else 0
    minors = sorted(card.minor for card in expected.cards)
    for index, card in enumerate(expected.cards):
        model = _model(card)
        direct = [addresses[far] for far, count in enumerate(card.links) for _ in range(count)]
        switches = ("tray", "tray") if declared.has_switch_trays(model.product) else SWITCHES
        yield Card(
            name=f"Simulated {model.nvml_name}",
            memory=model.memory,
            pci=addresses[index],
            # A dead card is off the bus, and the driver numbers those that it finds.
            minor=first + minors.index(card.minor) if expected.dead_gpus else card.minor,
            uuid=f"GPU-{uuid.UUID(hashlib.sha256(f'{node} {index}'.encode()).hexdigest()[:32])}",
            socket=index * sockets // len(expected.cards) if card.socket is None else card.socket,
            links=direct or [switches[n % 2] for n in range(_SWITCH_LINKS * expected.nvswitch)],
            profiles=[
                f"{name} {p.compute} {p.slots[0].size} {sum(1 << slot.start for slot in p.slots)}"
                for name, p in model.profiles.items()
            ],
            values=_health(model, expected),
        )


def machine_for(
    node: str, line: NodeLine, expected: declared.NodeSpec, block: int | None = None
) -> Machine:
    """`block` is the number of the node's block, which stands for an NVLink domain."""
    sockets, cores, threads, cpus = line.layout
    if expected.sockets is None and expected.cores_per_socket is None:
        sockets, cores = 1, cpus // threads
    memory = max((expected.real_memory or 1024) * 104 // 100, 64)
    cards = list(_cards(node, expected, sockets))
    on_board = expected.nvswitch and not any("tray" in card.links for card in cards)
    for card in cards if block is not None else ():
        card.values |= {"fabric": 3, "clique": block or 0}
    return Machine(
        sockets,
        cores,
        threads,
        memory,
        cards,
        on_board,
        amd=expected.vendor == declared.AMD,
        ports=list(_ports(node, expected)),
        open_modules=expected.gpudirect,
        mounts=dict.fromkeys(dict(expected.free_disk), "")
        | dict.fromkeys(expected.mounts, "mounted"),
    )
