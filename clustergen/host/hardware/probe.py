"""One look at all that a node's declaration can be compared with. It changes nothing."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from clustergen.host.core.background import Background
from clustergen.host.hardware import history, history_files, kernel_log, mounts, rdma, sysfs
from clustergen.host.hardware.checks.compare_gpus import all_gpus
from clustergen.host.hardware.nvidia import nvml
from clustergen.host.spec.hardware_facts import (
    ACS_SOURCE,
    AMD_SOURCE,
    KERNEL_LOG,
    PORTS_SOURCE,
    Amd,
    HardwareFacts,
    Port,
)
from clustergen.host.spec.node_spec import AMD, NodeSpec

_Value = TypeVar("_Value")
_SOURCE_SECONDS = 3  # for each source but NVML; with these, the health check keeps to its minute


def probe(timeout: float, expected: NodeSpec | None = None) -> HardwareFacts:
    """With no declaration it looks for what there is, and not for faults that need one."""
    spec, unreadable = expected or NodeSpec(), {}

    def attempt(source: str, read: Callable[[], _Value], otherwise: _Value) -> _Value:
        try:
            return Background(read, _SOURCE_SECONDS).result()
        except (OSError, ValueError, KeyError) as problem:
            said = getattr(problem, "strerror", None) or f"unexpected content ({problem})"
            path = getattr(problem, "filename", None)
            unreadable[source] = f"{path}: {said}" if path else said
            return otherwise

    host = sysfs.read_host(spec.nvswitch)  # first: starting NVML may create the device files
    seen = HardwareFacts(nvml.read(timeout, spec.strays), host, unreadable=unreadable)
    if expected is None or expected.vendor == AMD:
        from clustergen.host.hardware import amd

        seen = seen._replace(amd=attempt(AMD_SOURCE, amd.read, Amd()))
    if expected is None:
        seen = seen._replace(memory_without_cpus=sysfs.memory_without_cpus())
    counted = [ports.link_layer for ports in spec.ports]

    def network_ports() -> list[Port]:
        return rdma.read_ports(counted, without=sysfs.nvlink_bridges() if host.nvswitches else ())

    seen = seen._replace(
        ports=attempt(PORTS_SOURCE, network_ports, []),
        mounts=mounts.read({*spec.mounts, *dict(spec.free_disk)}, _SOURCE_SECONDS),
    )
    if spec.gpudirect:
        used = [port for port in seen.ports if port.counters and port.state == "ACTIVE"]
        devices = [*host.pci_gpus, *(port.pci for port in used if port.pci)]
        is_open = (sysfs.loaded_module() or ("", ""))[1] == "open"
        found = attempt(ACS_SOURCE, lambda: rdma.read_gpudirect(devices, is_open), None)
        seen = seen._replace(gpudirect=found)
    before, now = history_files.load(), time.time()
    news, cursor = "", before.cursor
    if spec.has_nvidia_gpus:
        news, cursor = attempt(KERNEL_LOG, lambda: kernel_log.read_after(cursor), (news, cursor))
    reports = kernel_log.reports(news, booted=now - time.monotonic())
    later = history.advance(before, reports, [*all_gpus(seen), *seen.amd.gpus], seen.ports, now)
    return seen._replace(history=later._replace(cursor=cursor))
