"""What a node is declared to be: the input of every comparison with hardware."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

NVIDIA, AMD = "nvidia", "amd"
FIRST_RENDER_MINOR = 128  # an AMD GPU is /dev/dri/renderD128 or later
STABLE_DEVICES = "/dev/clustergen"
HOLD_REASON = "clustergen apply: "  # marks a drain for the time of a change
HEALTH_REASON = "clustergen health: "  # marks a drain by the health check
DEEP_REASON = "clustergen deep: "  # marks a drain for a failed test of `validate --deep`
REBOOT_REASON = "clustergen reboot: "
REPAIR_REASON = "clustergen repair: "  # the step of the repair follows
DOWN_REASON = "clustergen: "  # marks the drain of a host that the model has as down
KILL_FAILED = "Kill task failed"  # Slurm's own reason, which the health check lifts if it is false
# The reasons that Slurm gives a node whose registration it refuses.
REFUSED_REGISTRATION = (
    r"((Low (socket\*core\*thread count|CPUs|TmpDisk|RealMemory( \(reported:.*\))?)|CoreSpec differ"
    r"|gres/\S+ count (too low|reported lower than configured) \(\d+ < \d+\)"
    r"|gres/\S+ (count|type) changed and jobs are using them( \(\d+ != \d+\))?"
    r"|gres/\S+ type \(\S+\) reported but not configured)(, )?)+"
)


def gpu_file(vendor: str, minor: int) -> str:
    return f"/dev/dri/renderD{minor}" if vendor == AMD else f"/dev/nvidia{minor}"


class Ports(NamedTuple):
    """The RDMA ports of one link layer that must be up."""

    link_layer: str
    number: int
    rate: int | None = None  # Gb/s
    adapters: tuple[str, ...] = ()  # without them, any will do


class Card(NamedTuple):
    """One physical GPU."""

    minor: int
    type: str | None = None  # Slurm's Type
    product: str | None = None  # None: any card will do
    memory: int | None = None  # MiB
    socket: int | None = None
    links: tuple[int, ...] = ()
    mig: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.type or self.product or "GPU"


class NodeSpec(NamedTuple):
    cards: tuple[Card, ...] = ()
    sockets: int | None = None
    cores_per_socket: int | None = None
    threads_per_core: int | None = None
    cpus: int | None = None
    real_memory: int | None = None
    autodetect: bool = False
    by_minor: bool = True  # false where gres.conf names no device files
    whole_sockets: bool = False  # this Slurm refuses a GPU on part of a socket
    nvswitch: bool = False
    owns_mig: bool = True  # false: MIG was set up by other means, and is never changed
    mig_pool: tuple[str, ...] = ()  # instances that are declared without their cards
    foreign_gpus: bool = False  # gres.conf is written by hand for GPUs that are not NVIDIA's
    dead_gpus: tuple[str, ...] = ()  # PCI addresses; `cards` already leaves them out
    waive: tuple[str, ...] = ()
    down: bool = False
    reason: str | None = None
    until: str | None = None  # ISO date
    vendor: str = NVIDIA
    ports: tuple[Ports, ...] = ()
    gpudirect: bool = False
    power_limit: int | None = None  # watts
    mounts: tuple[str, ...] = ()
    free_disk: tuple[tuple[str, int], ...] = ()  # paths, each with MiB
    strays: bool = False  # look for processes on the GPUs that belong to no job
    drain_for: tuple[str, ...] = ()  # codes that would otherwise only be reported
    report_only: tuple[str, ...] = ()  # codes that would otherwise drain the node
    # Where gres.conf is written by hand:
    detects_without_nvml: bool = False  # AutoDetect=nvidia
    counts_instances: bool = False  # a GPU of Gres= with no MIG profile may be a MIG instance
    mig_types: tuple[str, ...] = ()  # the Types that AutoDetect must find among the instances
    rounds_mig_memory: bool = False  # this Slurm names an instance by its rounded memory

    @property
    def has_nvidia_gpus(self) -> bool:
        return self.vendor == NVIDIA and bool(self.cards or self.mig_pool)

    @property
    def summary(self) -> str:
        labels = [card.label for card in self.cards]
        counts = (f"{labels.count(label)} {label}" for label in dict.fromkeys(labels))
        return " and ".join(counts) or "no GPU"

    def device_file(self, card: Card) -> str:
        """Minors shift when a dead card leaves the bus, so such a node goes through links."""
        if self.dead_gpus:
            return f"{STABLE_DEVICES}/gpu{card.minor}"
        return gpu_file(self.vendor, card.minor)

    def undeclared(self, minors: Sequence[int]) -> list[int]:
        """Those among the minors of a node's live cards that Slurm would leave open to any job."""
        is_ours = self.by_minor and not (self.autodetect or self.foreign_gpus or self.mig_pool)
        if not is_ours or self.vendor != NVIDIA or "gpu-extra" in self.waive:
            return []
        if self.dead_gpus:
            return sorted(minors)[len(self.cards) :]
        return sorted(set(minors) - {card.minor for card in self.cards})

    def to_json(self) -> dict[str, Any]:
        """For hardware.json, which is stored on the hosts."""
        return {**self._asdict(), "cards": [card._asdict() for card in self.cards]}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> NodeSpec:
        return cls(**_frozen(data))._replace(
            cards=tuple(Card(**_frozen(card)) for card in data["cards"]),
            ports=tuple(Ports(*_tuples(ports)) for ports in data.get("ports", ())),
        )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _frozen(data: dict[str, Any]) -> dict[str, Any]:
    return {key: _tuples(value) for key, value in data.items()}


def _card_of_vgpu(name: str) -> str:
    """A vGPU's name adds letters for the board, and its size: GRID A100D-80C is an A100."""
    return re.sub(r"(?<=\d)(?:DX|XM|[CDLPX])?-(\d+)[ABCQ]$", r" \1GB", name)


def is_product(product: str, name: str) -> bool:
    """Whether NVML's `name` holds `product` as whole words, separators ignored.

    A closing size may stand apart, so that "A100 80GB" is an "NVIDIA A100-SXM4-80GB".
    """
    if (card := _card_of_vgpu(name)) != name and is_product(product, card):
        return True
    words = re.findall(r"[a-z0-9]+", name.lower())
    phrases = {"".join(words[i:j]) for j in range(len(words) + 1) for i in range(j)}
    wanted = re.findall(r"[a-z0-9]+", product.lower())
    if "".join(wanted) in phrases:
        return True
    sized = len(wanted) > 1 and wanted[-1].endswith("gb") and wanted[-1] in words
    return sized and "".join(wanted[:-1]) in phrases


def detected_name(name: str) -> str:
    """NVML's name as AutoDetect has it. A Type must be a part of that."""
    return name.lower().replace(" ", "_")


def has_switch_trays(name: str | None) -> bool:
    """A Grace superchip's NVSwitches are in other trays of the rack, as is Fabric Manager."""
    return any(is_product(product, name or "") for product in ("GH200", "GB200", "GB300"))


def is_memory(declared: int, seen: int) -> bool:
    """ECC and firmware take up to 7% of the size on the box: a 48 GB A40 reports 46,068 MiB."""
    return 0.9 * declared <= seen <= 1.05 * declared


def pci_address(text: str) -> str | None:
    """The kernel's spelling of a PCI address. NVML pads the domain and lspci omits it."""
    match = re.fullmatch(
        r"(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}):([0-9a-f]{2})(?:\.([0-7]))?", text.strip().lower()
    )
    if not match:
        return None
    return f"{int(match[1] or '0', 16):04x}:{match[2]}:{match[3]}.{match[4] or 0}"
