"""Readies the GPUs before slurmd starts: device files, MIG, and the links around a dead card."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import Json, Refused
from clustergen.host.agents import health
from clustergen.host.core.programs import exists, run
from clustergen.host.core.text_files import read_file
from clustergen.host.hardware import amd, sysfs, undeclared_gpus
from clustergen.host.hardware.checks.compare_gpus import all_gpus, pair
from clustergen.host.hardware.nvidia import mig, nvml
from clustergen.host.hardware.nvidia.nvml_calls import error_name
from clustergen.host.spec import declaration
from clustergen.host.spec.hardware_facts import RESET_REQUIRED, TIMEOUT, Gpu, HardwareFacts
from clustergen.host.spec.node_spec import AMD, STABLE_DEVICES, Card, NodeSpec, gpu_file
from clustergen.host.system import files

_NVML_SECONDS = 60  # the first start after a boot initialises every GPU


def before_slurmd() -> Json:
    """With a health check of its own: slurmd exits on a missing device before it would run one."""
    declared = declaration.for_this_host()
    return health.logged([*prepare(declared.expected), *health.check(declared)])


def prepare(expected: NodeSpec) -> Iterator[str]:
    """Yields the lines to log. What cannot be fixed is left for the health check to name."""
    gpus: list[Gpu] = []
    if expected.vendor == AMD:
        gpus = _open_amd_devices(expected)
    elif expected.cards or expected.dead_gpus:
        yield from _load_uvm()
        # Starting NVML creates /dev/nvidiaN.
        gpus = all_gpus(HardwareFacts(nvml.read(_NVML_SECONDS), sysfs.read_host()))
    live = [gpu for gpu in gpus if gpu.pci not in expected.dead_gpus]
    _link(expected, live, [gpu for gpu in gpus if gpu not in live])
    yield from undeclared_gpus.close(expected, sysfs.read_host())
    for gpu in gpus if expected.autodetect else ():
        if gpu not in live and gpu.mig:  # Slurm would detect its instances, and hand them out
            yield from _arrange(Card(0), gpu)
    for card, gpu in pair(expected, live)[0]:
        if _can_arrange(gpu) and (card.mig or (gpu.mig_enabled and expected.owns_mig)):
            yield from _arrange(card, gpu)


def _load_uvm() -> Iterator[str]:
    """It would otherwise load on first use. Ubuntu's packages bring no nvidia-modprobe."""
    if exists("nvidia-modprobe"):
        run("nvidia-modprobe", "-c", "0", "-u")
    elif not Path("/dev/nvidia-uvm").exists():
        results = (run("modprobe", "nvidia-uvm"), run("ub-device-create"))
        if failed := next((result for result in results if not result.ok), None):
            yield f"cannot load nvidia-uvm, as there is no nvidia-modprobe: {failed.complaint}"


def _make_capability_file(access: Path) -> None:
    """A MIG instance's file in /dev/nvidia-caps, by which Slurm gives it to a job."""
    if exists("nvidia-modprobe"):
        run("nvidia-modprobe", "-f", str(access))
        return
    about = dict(re.findall(r"(\w+): (\d+)", access.read_text()))
    major = re.search(r"(?m)^ *(\d+) nvidia-caps$", read_file("/proc/devices"))
    path = Path(f"/dev/nvidia-caps/nvidia-cap{about['DeviceFileMinor']}")
    if major and not path.exists():
        files.make_folder(path.parent)
        os.mknod(path, stat.S_IFCHR, os.makedev(int(major[1]), int(about["DeviceFileMinor"])))
        path.chmod(int(about["DeviceFileMode"]))


def _open_amd_devices(expected: NodeSpec) -> list[Gpu]:
    """As NVIDIA's are: only the group render could open them, and the job's cgroup confines."""
    gpus: list[Gpu] = []
    with contextlib.suppress(OSError):  # the health check names what is wrong
        gpus += amd.read().gpus
    for file in ("/dev/kfd", *(gpu.file for gpu in gpus if gpu.pci not in expected.dead_gpus)):
        with contextlib.suppress(FileNotFoundError):
            Path(str(file)).chmod(0o666)
    return gpus


def _can_arrange(gpu: Gpu) -> bool:
    """A reading of its health that fails is no reason to leave a card without its MIG."""
    is_known = {"pci", "minor", "mig_enabled", "mig"}.isdisjoint(gpu.errors)
    return gpu.answers and is_known and {TIMEOUT, RESET_REQUIRED}.isdisjoint(gpu.errors.values())


def _link(expected: NodeSpec, live: list[Gpu], dead: list[Gpu]) -> None:
    folder = Path(STABLE_DEVICES)
    wanted = {}
    if expected.dead_gpus:
        cards = sorted(expected.cards, key=lambda card: card.minor)
        minors = sorted(gpu.minor for gpu in live if gpu.minor is not None)
        wanted = {
            Path(expected.device_file(c)): gpu_file(expected.vendor, m)
            for c, m in zip(cards, minors)
        }
    # Slurm confines only the devices in gres.conf, so a dead one is closed by its mode.
    wanted.update({folder / f"dead{gpu.minor}": gpu.file for gpu in dead if gpu.file})
    for link in folder.glob("*"):
        if str(link.readlink()) != wanted.get(link):
            if link.name.startswith("dead") and link.exists():
                link.chmod(0o666)
            link.unlink()
    for link, target in wanted.items():
        folder.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            link.symlink_to(target)
        if link.name.startswith("dead") and link.exists():
            link.chmod(0)


def _arrange(card: Card, gpu: Gpu) -> Iterator[str]:
    import pynvml

    try:
        pynvml.nvmlInit()
        if mig.arrange(pynvml, pynvml.nvmlDeviceGetHandleByIndex(gpu.number), card.mig):
            yield f"{gpu}: MIG is now {'+'.join(card.mig) or 'off'}"
    except pynvml.NVMLError as problem:
        yield f"{gpu}: cannot change MIG: {error_name(problem)}"
    except Refused as refusal:
        yield f"{gpu}: {refusal}"
    for access in Path(f"/proc/driver/nvidia/capabilities/gpu{gpu.minor}/mig").glob("**/access"):
        _make_capability_file(access)
