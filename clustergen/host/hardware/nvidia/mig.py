"""Gives a card its declared MIG layout. Instances do not survive a reboot."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import Any

from clustergen.findings import Refused
from clustergen.host.hardware.nvidia.mig_placement import Slot, place
from clustergen.host.hardware.nvidia.nvml_calls import mig_profiles, text

_MOST = 16  # more instances or placements than any card has


def _refuse(message: str, fix: str) -> Refused:
    return Refused.of("mig-layout", message, fix)


def _listed(call: Any, owner: Any, profile: int, kind: Any) -> list[Any]:
    items, count = (kind * _MOST)(), ctypes.c_uint(_MOST)
    call(owner, profile, items, ctypes.byref(count))
    return list(items[: count.value])


def _supported(nvml: Any, read: Any, count: int) -> Iterator[Any]:
    for index in range(count):
        try:
            yield read(index)
        except (nvml.NVMLError_NotSupported, nvml.NVMLError_InvalidArgument):
            continue


def _profiles(nvml: Any, gpu: Any) -> dict[str, Any]:
    infos = _supported(
        nvml,
        lambda index: nvml.nvmlDeviceGetGpuInstanceProfileInfo(gpu, index),
        nvml.NVML_GPU_INSTANCE_PROFILE_COUNT,
    )
    return {text(info.name).rpartition(" ")[2]: info for info in infos}


def _compute_profiles(nvml: Any, instance: Any) -> list[Any]:
    shared = nvml.NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED
    return list(
        _supported(
            nvml,
            lambda i: nvml.nvmlGpuInstanceGetComputeInstanceProfileInfo(instance, i, shared),
            nvml.NVML_COMPUTE_INSTANCE_PROFILE_COUNT,
        )
    )


def _clear(nvml: Any, gpu: Any) -> None:
    """NVML refuses to destroy an instance that a process is using."""
    for profile in _profiles(nvml, gpu).values():
        for instance in _listed(
            nvml.nvmlDeviceGetGpuInstances, gpu, profile.id, nvml.c_nvmlGpuInstance_t
        ):
            for compute in _compute_profiles(nvml, instance):
                call, kind = nvml.nvmlGpuInstanceGetComputeInstances, nvml.c_nvmlComputeInstance_t
                for inner in _listed(call, instance, compute.id, kind):
                    nvml.nvmlComputeInstanceDestroy(inner)
            nvml.nvmlGpuInstanceDestroy(instance)


def _planned(nvml: Any, gpu: Any, layout: Sequence[str]) -> list[tuple[Any, Slot]]:
    profiles = _profiles(nvml, gpu)
    unknown = sorted(set(layout) - set(profiles))
    if unknown:
        raise _refuse(f"the card has no profile {unknown[0]}", f"choose from {', '.join(profiles)}")
    call, kind = nvml.nvmlDeviceGetGpuInstancePossiblePlacements, nvml.c_nvmlGpuInstancePlacement_t
    wanted = [profiles[name] for name in layout]
    slots = place([[Slot(p.start, p.size) for p in _listed(call, gpu, w.id, kind)] for w in wanted])
    if slots is None:
        raise _refuse(f"the card cannot hold {'+'.join(layout)}", "declare fewer instances")
    return list(zip(wanted, slots))


def arrange(nvml: Any, gpu: Any, layout: Sequence[str]) -> bool:
    """Returns whether anything had to change. An empty layout turns MIG off."""
    try:
        enabled = bool(nvml.nvmlDeviceGetMigMode(gpu)[0])
    except nvml.NVMLError_NotSupported:
        if layout:
            raise _refuse("the card has no MIG", "remove mig from its declaration") from None
        return False
    if enabled == bool(layout) and sorted(mig_profiles(nvml, gpu)) == sorted(layout):
        return False
    if enabled and not layout:
        _clear(nvml, gpu)
    if enabled != bool(layout) and nvml.nvmlDeviceSetMigMode(gpu, int(bool(layout))):
        raise _refuse("the new MIG mode waits for a reset of the GPU", "reboot the node")
    if layout:
        plan = _planned(nvml, gpu, layout)
        _clear(nvml, gpu)
        for profile, slot in plan:
            where = ctypes.byref(nvml.c_nvmlGpuInstancePlacement_t(slot.start, slot.size))
            instance = nvml.nvmlDeviceCreateGpuInstanceWithPlacement(gpu, profile.id, where)
            whole = max(_compute_profiles(nvml, instance), key=lambda c: c.multiprocessorCount)
            nvml.nvmlGpuInstanceCreateComputeInstance(instance, whole.id)
    return True
