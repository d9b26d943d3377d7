"""Reads /sys, /proc and /dev. None of it needs root or touches the GPUs' driver."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator

from clustergen import hostlist
from clustergen.host.core.text_files import names_in, read_file
from clustergen.host.spec.hardware_facts import Host
from clustergen.host.spec.node_spec import STABLE_DEVICES

_CPUS = "/sys/devices/system/cpu"
PCI = "/sys/bus/pci/devices"
_DRIVER = "/proc/driver/nvidia"
_NVIDIA_VENDOR = "0x10de"


def cpu_list(path: str) -> list[int]:
    text = read_file(path)
    return [int(cpu) for cpu in hostlist.expand(f"[{text}]")] if text else []


def _siblings(online: list[int], kind: str) -> list[list[int]]:
    groups: list[list[int]] = []
    left = set(online)
    for cpu in online:
        if cpu in left:
            group = cpu_list(f"{_CPUS}/cpu{cpu}/topology/{kind}_siblings_list")
            groups.append([sibling for sibling in group if sibling in left] or [cpu])
            left.difference_update(groups[-1])
    return groups


def device_files(paths: Iterable[str]) -> dict[str, int]:
    """The minor that each of these opens, and each of the links around a dead card."""
    files = {}
    for path in (*paths, *(f"{STABLE_DEVICES}/{name}" for name in names_in(STABLE_DEVICES))):
        try:
            status = os.stat(path)
        except OSError:
            continue
        if stat.S_ISCHR(status.st_mode):
            files[path] = os.minor(status.st_rdev)
    return files


def _functions(vendor: str) -> Iterator[tuple[str, str]]:
    """The address and the class of each of a vendor's PCI functions."""
    for address in names_in(PCI):
        if read_file(f"{PCI}/{address}/vendor") == vendor:
            yield address, read_file(f"{PCI}/{address}/class")


def _gpus_among(functions: Iterable[tuple[str, str]], classes: tuple[str, ...]) -> dict[str, str]:
    """A card's audio and USB functions are no GPUs, and neither are its virtual ones."""
    gpus = {}
    for address, kind in functions:
        folder = f"{PCI}/{address}"
        if kind.startswith(classes) and not os.path.lexists(f"{folder}/physfn"):
            link = f"{folder}/driver"
            driver = os.readlink(link).rpartition("/")[2] if os.path.islink(link) else ""
            gpus[address] = "gone" if _is_mute(folder) else driver
    return gpus


def pci_gpus(vendor: str, classes: tuple[str, ...]) -> dict[str, str]:
    return _gpus_among(_functions(vendor), classes)


def _is_mute(folder: str) -> bool:
    """A card that fell off the bus stays in sysfs and reads as all ones: lspci's "rev ff"."""
    try:
        with open(f"{folder}/config", "rb", buffering=0) as config:
            return config.read(4) == b"\xff" * 4
    except OSError:
        return False


def driver_gpus() -> dict[str, list[object]]:
    gpus: dict[str, list[object]] = {}
    for address in names_in(f"{_DRIVER}/gpus"):
        text = read_file(f"{_DRIVER}/gpus/{address}/information")
        minor, uuid = (
            re.search(r"Device Minor:\s*(\d+)", text),
            re.search(r"GPU-[0-9a-f-]{36}", text),
        )
        gpus[address.lower()] = [int(minor[1]) if minor else None, uuid[0] if uuid else None]
    return gpus


def _runs(command: str) -> bool:
    pids = (name for name in names_in("/proc") if name.isdigit())
    return any(read_file(f"/proc/{pid}/comm") == command[:15] for pid in pids)


def loaded_module() -> tuple[str, str] | None:
    """The driver's version, and whether its modules are open or proprietary."""
    text = read_file(f"{_DRIVER}/version")
    version = re.search(r"\s(\d{3,}\.\d+(\.\d+)?)\s", text)
    return (version[1], "open" if "Open Kernel" in text else "proprietary") if version else None


def nvlink_bridges(root: str = "/sys/class/infiniband") -> list[str]:
    """From NVLink 5 on, the switches are not on the PCI bus, and these adapters manage them."""
    found = []
    for name in names_in(root):
        with contextlib.suppress(OSError), open(f"{root}/{name}/device/vpd", "rb") as data:
            found += [name] if b"SW_MNG" in data.read() else []
    return found


def memory_without_cpus(root: str = "/sys/devices/system/node") -> int:
    """In MiB. On Grace, Linux counts the GPUs' memory as its own, in NUMA nodes with no CPU."""
    nodes = (f"{root}/{name}" for name in names_in(root) if re.fullmatch(r"node\d+", name))
    texts = (read_file(f"{node}/meminfo") for node in nodes if not read_file(f"{node}/cpulist"))
    return sum(map(int, re.findall(r"MemTotal:\s*(\d+)", "\n".join(texts)))) // 1024


def read_host(nvswitch: bool = False) -> Host:
    online = cpu_list(f"{_CPUS}/online")
    memory = re.search(r"MemTotal:\s*(\d+)", read_file("/proc/meminfo"))
    module = loaded_module()
    functions = list(_functions(_NVIDIA_VENDOR))
    switches = sum(kind.startswith("0x0680") for _, kind in functions)
    switches = switches or (len(nvlink_bridges()) if functions else 0)
    return Host(
        hostname=os.uname().nodename,
        sockets=_siblings(online, "core"),
        cores=len(_siblings(online, "thread")),
        memory=int(memory[1]) // 1024 if memory else None,
        device_files=device_files(f"/dev/{n}" for n in names_in("/dev") if n.startswith("nvidia")),
        pci_gpus=_gpus_among(functions, ("0x03",)),
        nvswitches=switches,
        driver_gpus=driver_gpus(),
        module=module[0] if module else None,
        uvm_loaded=os.path.isdir(f"{_DRIVER}-uvm") or os.path.isdir("/sys/module/nvidia_uvm"),
        fabric_manager=_runs("nv-fabricmanager") if nvswitch or switches else None,
        kernel=os.uname().release,
    )
