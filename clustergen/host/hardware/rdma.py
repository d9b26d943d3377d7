"""Reads the InfiniBand and RoCE ports, and what GPUDirect RDMA needs, from sysfs."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Collection, Iterator, Sequence

from clustergen.host.core.text_files import names_in, read_file
from clustergen.host.spec.hardware_facts import ETHERNET, GpuDirect, Port
from clustergen.host.spec.node_spec import pci_address

ADAPTERS = "/sys/class/infiniband"
_PCI = "/sys/bus/pci/devices"
_COUNTERS = {
    "counters": (
        "link_downed", "symbol_error", "excessive_buffer_overrun_errors",
        "local_link_integrity_errors", "link_error_recovery", "port_rcv_errors",
        "port_xmit_discards",
    ),
    "hw_counters": ("rnr_nak_retry_err", "local_ack_timeout_err", "roce_slow_restart"),
}  # fmt: skip
_FIRST_EXTENDED, _ACS = 0x100, 0x000D  # in PCIe's list of extended capabilities
# As in Linux's p2pdma.c: the redirection of requests and of completions, and egress control.
_ACS_REDIRECTS = 0b101100
_DATA_DIRECT = ("0x15b3", "0x2100")  # the DMA function of a ConnectX-8, as rdma_topo knows it


def _required(path: str) -> str:
    with open(path, errors="replace") as stream:
        return stream.read().strip()


def _counters(port: str, adapter: str, link_layer: str) -> dict[str, int]:
    """Adapters differ in which they have. Ethernet's link losses are the network device's."""
    paths = {name: f"{port}/{kind}/{name}" for kind, names in _COUNTERS.items() for name in names}
    for device in names_in(f"{adapter}/device/net")[:1] if link_layer == ETHERNET else ():
        paths["link_downed"] = f"{adapter}/device/net/{device}/carrier_down_count"
    texts = {name: read_file(path) for name, path in paths.items()}
    return {name: int(text) for name, text in texts.items() if text.isdecimal()}


def _port(adapter: str, number: str, counted: Collection[str]) -> Port:
    folder = f"{adapter}/ports/{number}"
    link_layer, state = _required(f"{folder}/link_layer"), _required(f"{folder}/state")
    rate = re.match(
        r"\d+(\.\d+)?", read_file(f"{folder}/rate")
    )  # a port that is down may have none
    return Port(
        os.path.basename(adapter),
        int(number),
        link_layer,
        state.rpartition(" ")[2],
        read_file(f"{folder}/phys_state").rpartition(" ")[2],
        float(rate[0]) if rate else 0,
        read_file(f"{adapter}/node_guid").replace(":", "") or None,
        pci_address(os.path.basename(os.path.realpath(f"{adapter}/device"))),
        _counters(folder, adapter, link_layer) if link_layer in counted else {},
    )


def read_ports(
    counted: Collection[str], root: str = ADAPTERS, without: Collection[str] = ()
) -> list[Port]:
    """`counted` are the link layers whose counters are wanted. Virtual functions are left out."""
    names = sorted(os.listdir(root)) if os.path.exists(root) else []
    adapters = [f"{root}/{name}" for name in names if name not in without]
    own = [adapter for adapter in adapters if not os.path.lexists(f"{adapter}/device/physfn")]
    return [
        _port(adapter, number, counted)
        for adapter in own or adapters  # in a virtual machine, they are all that there is
        for number in sorted(filter(str.isdecimal, os.listdir(f"{adapter}/ports")))
    ]


def acs_redirects(config: bytes) -> bool:
    """Whether a bridge with this configuration space has ACS on."""
    offset, visited = _FIRST_EXTENDED, set()
    while _FIRST_EXTENDED <= offset <= len(config) - 8 and offset not in visited:
        visited.add(offset)
        kind, following, _, control = struct.unpack_from("<4H", config, offset)
        if kind == _ACS:
            return bool(control & _ACS_REDIRECTS)
        offset = following >> 4
    return False


def _bridges_above(address: str) -> Iterator[str]:
    *parents, _ = os.path.realpath(f"{_PCI}/{address}").split("/")
    return (name for name in parents if pci_address(name) == name)


def _has_acs_on(bridge: str) -> bool:
    with open(f"{_PCI}/{bridge}/config", "rb") as stream:
        config = stream.read()
    if len(config) < _FIRST_EXTENDED:
        raise PermissionError(0, "only root may read all of it", stream.name)
    return acs_redirects(config)


def _is_virtual_machine() -> bool:
    with open("/proc/cpuinfo") as stream:
        return " hypervisor" in stream.read(8192)


def _means(open_modules: bool) -> str | None:
    if any(os.path.isdir(f"/sys/module/{name}") for name in ("nvidia_peermem", "nv_peer_mem")):
        return "nvidia-peermem"
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return "dma-buf" if open_modules and kernel >= (5, 12) else None


def read_gpudirect(devices: Sequence[str], open_modules: bool) -> GpuDirect:
    """Only the bridges above these PCI devices matter. A virtual machine needs ACS."""
    ids = (
        (read_file(f"{_PCI}/{a}/vendor"), read_file(f"{_PCI}/{a}/device")) for a in names_in(_PCI)
    )
    if _DATA_DIRECT in ids:
        return GpuDirect(_means(open_modules), {}, data_direct=True)
    below: dict[str, list[str]] = {}
    for address in () if _is_virtual_machine() else devices:
        for bridge in _bridges_above(address):
            below.setdefault(bridge, []).append(address)
    return GpuDirect(_means(open_modules), {b: own for b, own in below.items() if _has_acs_on(b)})
