"""NVML's readings of a card, a MIG instance, or a job's part of a shared card."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from clustergen.host.hardware.nvidia.nvml_calls import mig_handles, text
from clustergen.host.slurm.allocations import Device


class Reading(NamedTuple):
    """None is unknown. Ratios are 0 to 1."""

    utilization: float | None = None
    occupancy: float | None = None
    memory: int | None = None  # bytes
    memory_total: int | None = None
    watts: float | None = None


class GpuReader:
    def __init__(self, nvml: Any, device: Device, card: Any, handle: Any) -> None:
        self.nvml, self.device, self.card, self.handle = nvml, device, card, handle
        self.uuid = text(self._ask(nvml.nvmlDeviceGetUUID, handle) or "")
        support = self._ask(nvml.nvmlGpmQueryDeviceSupport, card)
        has_gpm = support and support.isSupportedDevice
        self.samples = [nvml.nvmlGpmSampleAlloc() for _ in range(2)] if has_gpm else []
        self.primed = False
        self.since = time.time()

    def _ask(self, call: Callable[..., Any], *arguments: object) -> Any:
        try:
            return call(*arguments)
        except self.nvml.NVMLError:
            return None

    def _gpm(self) -> tuple[float | None, float | None]:
        """Utilisation and occupancy since the last call. GPM compares two samples."""
        nvml, instance = self.nvml, self.device.instance
        if not self.samples:
            return None, None
        self.samples.reverse()
        if instance is None:
            taken = self._ask(nvml.nvmlGpmSampleGet, self.card, self.samples[1])
        else:
            taken = self._ask(nvml.nvmlGpmMigSampleGet, self.card, instance, self.samples[1])
        ready, self.primed = self.primed and taken is not None, taken is not None
        request = nvml.c_nvmlGpmMetricsGet_t(nvml.NVML_GPM_METRICS_GET_VERSION, 2, *self.samples)
        request.metrics[0].metricId = nvml.NVML_GPM_METRIC_GRAPHICS_UTIL
        request.metrics[1].metricId = nvml.NVML_GPM_METRIC_SM_OCCUPANCY
        if not ready or self._ask(nvml.nvmlGpmMetricsGet, request) is None:
            return None, None
        busy, occupied = (
            m.value / 100 if not m.nvmlReturn and 0 <= m.value <= 100 else None
            for m in request.metrics[:2]
        )
        return busy, occupied

    def _memory(self) -> Any:
        """The first version counts what the driver keeps for itself as used: 480 MiB on an H100."""
        ask = self.nvml.nvmlDeviceGetMemoryInfo
        return self._ask(ask, self.handle, self.nvml.nvmlMemory_v2) or self._ask(ask, self.handle)

    def read(self) -> Reading:
        nvml, (busy, occupancy) = self.nvml, self._gpm()
        memory, watts = self._memory(), None
        if self.device.instance is None:
            # GPM's is a mean since the last reading, and this one is of the last second at most.
            rates = self._ask(nvml.nvmlDeviceGetUtilizationRates, self.handle)
            busy = rates.gpu / 100 if busy is None and rates else busy
            milliwatts = self._ask(nvml.nvmlDeviceGetPowerUsage, self.handle)
            watts = None if milliwatts is None else milliwatts / 1000
        elif busy is None and self._processes() == []:  # without GPM, MIG has no utilisation
            busy = 0.0
        used, total = (memory.used, memory.total) if memory else (None, None)
        return Reading(busy, occupancy, used, total, watts)

    def _processes(self) -> list[Any] | None:
        found: list[Any] | None = self._ask(
            self.nvml.nvmlDeviceGetComputeRunningProcesses, self.handle
        )
        return found

    def by_process(self) -> dict[int, tuple[float | None, int]] | None:
        """Each process's part of the card's time, and its memory."""
        since, self.since = self.since, time.time()
        processes = self._processes()
        if processes is None:
            return None
        try:
            samples = self.nvml.nvmlDeviceGetProcessUtilization(self.handle, int(since * 1e6))
        except self.nvml.NVMLError_NotFound:  # no process ran a kernel
            samples = []
        except self.nvml.NVMLError:
            return {p.pid: (None, p.usedGpuMemory or 0) for p in processes}

        def mean(pid: int) -> float:
            own = [sample.smUtil / 100 for sample in samples if sample.pid == pid]
            return sum(own) / len(own) if own else 0.0

        return {p.pid: (mean(p.pid), p.usedGpuMemory or 0) for p in processes}


def open_readers(nvml: Any) -> dict[Device, GpuReader]:
    """A card that does not answer has none, and its jobs stay unknown."""
    gauges = {}
    for index in range(nvml.nvmlDeviceGetCount()):
        try:
            card = nvml.nvmlDeviceGetHandleByIndex(index)
            minor = nvml.nvmlDeviceGetMinorNumber(card)
            handles = _instances(nvml, card) or {None: card}
        except nvml.NVMLError:
            continue
        for instance, handle in handles.items():
            gauges[Device(minor, instance)] = GpuReader(nvml, Device(minor, instance), card, handle)
    return gauges


def _instances(nvml: Any, card: Any) -> dict[int | None, Any]:
    try:
        return {nvml.nvmlDeviceGetGpuInstanceId(h): h for h in mig_handles(nvml, card)}
    except nvml.NVMLError_NotSupported:
        return {}
