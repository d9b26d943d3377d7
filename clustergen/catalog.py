"""Common cards: the names that NVML reports, their memory, their MIG instances and their drivers.

Names and sizes are from public nvidia-smi captures where there is one, else from the data sheet;
MIG profiles are from NVIDIA's MIG User Guide. Driver branches are from NVIDIA's "CUDA Toolkit,
Driver, and Architecture Matrix", and the lists of GPUs in each release of the open kernel modules.
"""

import functools
import re
from typing import NamedTuple

from clustergen.host.hardware.nvidia.mig_placement import Slot
from clustergen.host.spec.node_spec import is_memory, is_product


class Profile(NamedTuple):
    compute: int
    slots: tuple[Slot, ...]


class Support(NamedTuple):
    """The drivers that can drive a card."""

    first: int = 0  # branch
    last: int | None = None  # None: NVIDIA has named no end
    modules: str | None = None  # the only kind that works


class Model(NamedTuple):
    type: str
    product: str
    nvml_name: str
    memory: int  # MiB, as reported
    mig: str = ""

    @property
    def profiles(self) -> dict[str, Profile]:
        names = self.mig.split()
        shapes = _SEVEN_WAYS if len(names) == len(_SEVEN_WAYS) else _FOUR_WAYS
        return {
            name: Profile(int(name[0]), tuple(Slot(start, size) for start in starts))
            for name, (size, starts) in zip(names, shapes, strict=False)
        }


# For each profile, smallest first: its memory slices, and the slices where it can start.
_SEVEN_WAYS = (
    (1, (0, 1, 2, 3, 4, 5, 6)), (2, (0, 2, 4, 6)), (2, (0, 2, 4)),
    (4, (0, 4)), (4, (0,)), (8, (0,)),
)  # fmt: skip
_FOUR_WAYS = ((1, (0, 1, 2, 3)), (2, (0, 2)), (4, (0,)))
_MIG_40 = "1g.5gb 1g.10gb 2g.10gb 3g.20gb 4g.20gb 7g.40gb"
_MIG_80 = "1g.10gb 1g.20gb 2g.20gb 3g.40gb 4g.40gb 7g.80gb"
_MIG_94 = "1g.12gb 1g.24gb 2g.24gb 3g.47gb 4g.47gb 7g.94gb"
_MIG_96 = "1g.12gb 1g.24gb 2g.24gb 3g.48gb 4g.48gb 7g.96gb"
_MIG_141 = "1g.18gb 1g.35gb 2g.35gb 3g.71gb 4g.71gb 7g.141gb"
_MIG_144 = "1g.18gb 1g.36gb 2g.36gb 3g.72gb 4g.72gb 7g.144gb"
_MIG_180 = "1g.23gb 1g.45gb 2g.45gb 3g.90gb 4g.90gb 7g.180gb"

# A type that is added here gives its product to a model that already uses the name as a label.
MODELS = (
    Model("k80", "K80", "Tesla K80", 11441),
    Model("p100", "P100", "Tesla P100-PCIE-16GB", 16384),
    Model("v100", "V100", "Tesla V100-SXM2-16GB", 16384),
    Model("v100", "V100", "Tesla V100-SXM2-32GB", 32768),
    Model("v100s", "V100S", "Tesla V100S-PCIE-32GB", 32768),
    Model("t4", "T4", "Tesla T4", 15360),
    Model("a10", "A10", "NVIDIA A10", 23028),
    Model("a10g", "A10G", "NVIDIA A10G", 23028),
    Model("a30", "A30", "NVIDIA A30", 24576, "1g.6gb 2g.12gb 4g.24gb"),
    Model("a40", "A40", "NVIDIA A40", 46068),
    Model("a100", "A100", "NVIDIA A100-SXM4-80GB", 81920, _MIG_80),
    Model("a100", "A100", "NVIDIA A100-SXM4-40GB", 40960, _MIG_40),
    Model("l4", "L4", "NVIDIA L4", 23034),
    Model("l40", "L40", "NVIDIA L40", 46068),
    Model("l40s", "L40S", "NVIDIA L40S", 46068),
    Model("h100", "H100", "NVIDIA H100 80GB HBM3", 81559, _MIG_80),
    Model("h100", "H100", "NVIDIA H100 NVL", 95830, _MIG_94),
    Model("h100", "H100", "NVIDIA H100", 97871, _MIG_96),
    Model("h200", "H200", "NVIDIA H200", 143771, _MIG_141),
    Model("gh200", "GH200", "NVIDIA GH200 480GB", 97871, _MIG_96),
    Model("gh200", "GH200", "NVIDIA GH200 144G HBM3e", 146831, _MIG_144),
    Model("b200", "B200", "NVIDIA B200", 183359, _MIG_180),
    Model("gb200", "GB200", "NVIDIA GB200", 189471),
    Model("gb300", "GB300", "NVIDIA GB300", 284208),
    Model("gtx1080", "GTX 1080", "GeForce GTX 1080", 8119),
    Model("rtx2080ti", "RTX 2080 Ti", "GeForce RTX 2080 Ti", 11019),
    Model("rtx3080", "RTX 3080", "NVIDIA GeForce RTX 3080", 10240),
    Model("rtx3090", "RTX 3090", "NVIDIA GeForce RTX 3090", 24576),
    Model("rtx4090", "RTX 4090", "NVIDIA GeForce RTX 4090", 24564),
    Model("rtx5090", "RTX 5090", "NVIDIA GeForce RTX 5090", 32607),
    Model("rtx8000", "RTX 8000", "Quadro RTX 8000", 46080),
    Model("a5000", "A5000", "NVIDIA RTX A5000", 24564),
    Model("a6000", "A6000", "NVIDIA RTX A6000", 46068),
    Model("rtx4000ada", "RTX 4000 Ada", "NVIDIA RTX 4000 Ada Generation", 20475),
    Model("rtx6000ada", "RTX 6000 Ada", "NVIDIA RTX 6000 Ada Generation", 49140),
    Model(
        "rtxpro6000",
        "RTX PRO 6000",
        "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
        97887,
        "1g.24gb 2g.48gb 4g.96gb",
    ),
)

# The names are those that host/hardware/amd.py gives them, and the sizes are from the data sheets.
# An MI250 or MI250X is two GPUs.
AMD_MODELS = (
    Model("mi100", "MI100", "AMD Instinct MI100", 32768),
    Model("mi210", "MI210", "AMD Instinct MI210", 65536),
    Model("mi250", "MI250", "AMD Instinct MI250X / MI250", 65536),
    Model("mi250x", "MI250X", "AMD Instinct MI250X", 65536),
    Model("mi300a", "MI300A", "AMD Instinct MI300A", 131072),
    Model("mi300x", "MI300X", "AMD Instinct MI300X", 196608),
    Model("mi325x", "MI325X", "AMD Instinct MI325X", 262144),
    Model("mi350x", "MI350X", "AMD Instinct MI350X", 294912),
    Model("mi355x", "MI355X", "AMD Instinct MI355X", 294912),
)
PRODUCTS = {model.type: model.product for model in (*MODELS, *AMD_MODELS)}

FIRST_OPEN_BRANCH = 515
# A first branch is the architecture's, unless the card came much later: a driver often runs a
# card before its list names it. Ti, SUPER and other variants go by the name that they contain.
_SUPPORT = {
    # Kepler
    Support(0, 470, "proprietary"): {"Tesla": "K10, K20, K20c, K20m, K20Xm, K40, K40c, K40m, K80"},
    # Maxwell
    Support(0, 580, "proprietary"): {
        "Tesla": "M4, M6, M10, M40, M60",
        "Quadro": "K620, K1200, K2200, M2000, M4000, M5000, M6000",
        "GeForce": "GTX 745, GTX 750, GTX 950, GTX 960, GTX 970, GTX 980, GTX TITAN X",
    },
    # Pascal
    Support(367, 580, "proprietary"): {
        "Tesla": "P4, P6, P10, P40, P100",
        "Quadro": "P400, P600, P620, P1000, P2000, P2200, P4000, P5000, P6000, GP100",
        "GeForce": "GT 1030, GTX 1050, GTX 1060, GTX 1070, GTX 1080",
        "": "TITAN X, TITAN Xp",
    },
    # Volta
    Support(384, 580, "proprietary"): {"Tesla": "V100, V100S", "Quadro": "GV100", "": "TITAN V"},
    # Turing
    Support(410): {
        "Tesla": "T4",
        "Quadro": "RTX 4000, RTX 5000, RTX 6000, RTX 8000",
        "NVIDIA GeForce": "GTX 1630, GTX 1650, GTX 1660, RTX 2060, RTX 2070, RTX 2080, RTX 2080 Ti",
        "NVIDIA": "T400, T400E, T600, T1000, TITAN RTX",
    },
    # Ampere
    Support(450): {
        "NVIDIA": "A2, A10, A10G, A10M, A16, A30, A40, A100, A800, RTX A400, RTX A1000, RTX A2000, "
        "RTX A4000, RTX A4000H, RTX A4500, RTX A5000, RTX A5500, RTX A6000, AX800, PG506, PG509",
        "NVIDIA GeForce": "RTX 3050, RTX 3060, RTX 3070, RTX 3080, RTX 3090",
    },
    # Ada and Hopper
    Support(520): {
        "NVIDIA": "L2, L4, L20, L40, L40S, H20, H100, H200, H800, RTX 2000 Ada, RTX 4000 Ada, "
        "RTX 2000E Ada, RTX 4000 SFF Ada, RTX 4500 Ada, RTX 5000 Ada, RTX 5880 Ada, RTX 6000 Ada",
        "NVIDIA GeForce": "RTX 4060, RTX 4070, RTX 4080, RTX 4090",
    },
    # Grace Hopper
    Support(535, None, "open"): {"NVIDIA": "GH200"},
    # Blackwell
    Support(570, None, "open"): {
        "NVIDIA": "B100, B200, GB200, RTX PRO 2000, RTX PRO 4000, RTX PRO 4500, RTX PRO 5000, "
        "RTX PRO 6000, Blackwell",
        "NVIDIA GeForce": "RTX 5050, RTX 5060, RTX 5070, RTX 5080, RTX 5090",
    },
    Support(580, None, "open"): {"NVIDIA": "B300, GB300, GB10, RTX 6000D"},
}
_CARDS = [
    (brand, name, support)
    for support, brands in _SUPPORT.items()
    for brand, names in brands.items()
    for name in names.split(", ")
]


def candidates(product: str | None, memory: int | None) -> list[Model]:
    """The known cards that a declaration could mean."""
    return [
        model
        for model in (*MODELS, *AMD_MODELS)
        if product
        and is_product(product, model.nvml_name)
        and (memory is None or is_memory(memory, model.memory))
    ]


def is_instinct(product: str | None) -> bool:
    return bool(re.search(r"(?i)\b(instinct|mi ?[0-9]{2,3}[ax]?)\b", product or ""))


@functools.cache
def product_named(type_: str) -> str | None:
    """The product in a Slurm Type such as tesla_v100-pcie-32gb. None: it is only a label."""
    named = [product for product in PRODUCTS.values() if is_product(product, type_)]
    return max(named, key=len, default=None)


def card_called(type_: str) -> str | None:
    """The product whose name a type is, as rtx5080 is the RTX 5080's."""
    letters = re.sub(r"[^a-z0-9]", "", type_.lower())
    return next((name for _, name, _ in _CARDS if name.replace(" ", "").lower() == letters), None)


@functools.cache
def support_for(product: str | None) -> frozenset[Support]:
    """One for each kind of card that a product could mean, and none if it is not known.

    A product can say more than a card's name (Tesla V100-PCIE-32GB) or less (RTX 6000).
    """
    if not product:
        return frozenset()
    within = [card for card in _CARDS if is_product(card[1], product)]
    longest = max((len(name) for _, name, _ in within), default=0)
    meant = [card for card in within if len(card[1]) == longest]
    meant += [card for card in _CARDS if is_product(product, f"{card[0]} {card[1]}")]
    return frozenset(support for _, _, support in meant)


def widest_support(product: str | None) -> Support:
    """What rules a driver out for every card that a product could mean."""
    meant = support_for(product) or {Support()}
    ends, kinds = [one.last for one in meant], {one.modules for one in meant}
    return Support(
        min(one.first for one in meant),
        None if None in ends else max(filter(None, ends)),
        kinds.pop() if len(kinds) == 1 else None,
    )


def only_modules(product: str | None) -> str | None:
    """NVIDIA's open kernel modules need Turing or later, and Grace and Blackwell have no other."""
    kinds = {support.modules for support in support_for(product)}
    return next((kind for kind in ("proprietary", "open") if kind in kinds), None)


def size_on_the_box(mebibytes: int) -> int:
    """In GB. A 48 GB card reports as little as 46,068 MiB."""
    usual = (8, 10, 11, 12, 16, 20, 24, 32, 40, 48, 80, 94, 96, 141, 180, 186, 288)
    fitting = (size for size in usual if 0.93 * size <= mebibytes / 1024 <= size)
    return next(fitting, round(mebibytes / 1024))


@functools.cache
def outclasses(product: str | None, other: str | None) -> bool:
    """Whether the first is of a later generation, and has no less memory."""
    first, others_first = (widest_support(one).first for one in (product, other))
    memory, others_memory = (
        max((model.memory for model in candidates(one, None)), default=0)
        for one in (product, other)
    )
    return 0 < others_first < first and 0 < others_memory <= memory * 1.05
