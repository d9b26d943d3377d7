"""Reads AMD's GPUs from the files of the kernel's amdgpu driver. No ROCm library is needed."""

from __future__ import annotations

import os
import re

from clustergen.host.core.text_files import names_in, read_file
from clustergen.host.hardware import sysfs
from clustergen.host.spec.hardware_facts import Amd, Gpu
from clustergen.host.spec.node_spec import AMD

NODES = "/sys/class/kfd/kfd/topology/nodes"
_VENDOR = "0x1002"
# By PCI device ID. Not every card has its name in sysfs.
INSTINCTS = {
    0x738C: "AMD Instinct MI100",
    0x740F: "AMD Instinct MI210",
    0x740C: "AMD Instinct MI250X / MI250",
    0x7408: "AMD Instinct MI250X",
    0x74A0: "AMD Instinct MI300A",
    0x74A1: "AMD Instinct MI300X",
    0x74A2: "AMD Instinct MI308X",
    0x74A5: "AMD Instinct MI325X",
    0x75A0: "AMD Instinct MI350X",
    0x75A3: "AMD Instinct MI355X",
}


def _properties(path: str) -> dict[str, int]:
    with open(path, errors="replace") as stream:
        return {key: int(value) for key, value in re.findall(r"(\w+) (\d+)", stream.read())}


def _uncorrectable_errors(card: str) -> int | None:
    """Each block has a file: BLOCK_err_count, or aca_BLOCK from the MI300 on."""
    files = [
        name for name in names_in(f"{card}/ras") if re.fullmatch(r"aca_\w+|\w+_err_count", name)
    ]
    counts = re.findall(r"ue: (\d+)", " ".join(read_file(f"{card}/ras/{name}") for name in files))
    return sum(map(int, counts)) if counts else None


def _gpu(folder: str, node: dict[str, int]) -> Gpu:
    """The partitions of a card have its address, with their own numbers as the function."""
    place = node["location_id"]
    pci = f"{node.get('domain', 0):04x}:{place >> 8 & 0xFF:02x}:{place >> 3 & 0x1F:02x}.0"
    card = f"{sysfs.PCI}/{pci}"
    size = re.search(r"size_in_bytes (\d+)", read_file(f"{folder}/mem_banks/0/properties"))
    widths = [read_file(f"{card}/{which}_link_width") for which in ("current", "max")]
    return Gpu(
        0,
        pci,
        node["drm_render_minor"],
        f"{node['unique_id']:016x}" if node.get("unique_id") else None,
        INSTINCTS.get(node["device_id"]) or read_file(f"{card}/product_name") or None,
        int(size[1]) // 2**20 if size else None,
        affinity=sysfs.cpu_list(f"{card}/local_cpulist") or None,
        ecc_errors=_uncorrectable_errors(card),
        pcie_width=list(map(int, widths)) if all(map(str.isdecimal, widths)) else None,
        vendor=AMD,
        vbios=read_file(f"{card}/vbios_version") or None,
        serial=read_file(f"{card}/serial_number") or None,
        part_number=read_file(f"{card}/product_number") or None,
    )


def read(root: str = NODES) -> Amd:
    nodes = {f"{root}/{name}": _properties(f"{root}/{name}/properties") for name in names_in(root)}
    found = [_gpu(folder, node) for folder, node in nodes.items() if node.get("simd_count")]
    in_order = sorted(found, key=lambda gpu: (gpu.pci, gpu.minor))
    render_nodes = [f"/dev/dri/{name}" for name in names_in("/dev/dri")]
    return Amd(
        [gpu._replace(number=index) for index, gpu in enumerate(in_order)],
        sysfs.pci_gpus(_VENDOR, ("0x03", "0x12")),
        sysfs.device_files(["/dev/kfd", *render_nodes]),
        os.path.isdir(root),
    )
