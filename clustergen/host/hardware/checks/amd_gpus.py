"""AMD's GPUs against the declared cards."""

from collections.abc import Iterator, Sequence

from clustergen.findings import Finding
from clustergen.host.hardware.checks import compare_gpus
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import AMD_SOURCE, Gpu, HardwareFacts
from clustergen.host.spec.node_spec import NodeSpec

_RELOAD = "read `dmesg | grep amdgpu`, and reboot the node"


def _own_faults(gpu: Gpu) -> Iterator[Finding]:
    if gpu.ecc_errors:
        message = f"{gpu} has {gpu.ecc_errors} uncorrectable errors"
        yield found("ecc-errors", message, gpu.device, "reboot; replace the card if they return")
    if gpu.ecc_errors is None and "Instinct" in (gpu.name or ""):
        message = "the amdgpu driver shows no count of uncorrectable errors"
        yield found("not-judged", message, fix="see `amd-smi metric --ecc`, and amdgpu.ras_enable")
    if gpu.pcie_width and 0 < gpu.pcie_width[0] < gpu.pcie_width[1]:
        now, most = gpu.pcie_width
        yield found("pcie-narrow", f"{gpu} runs at x{now} and can do x{most}", gpu.device)


def check(expected: NodeSpec, seen: HardwareFacts, usual_pci: Sequence[str]) -> Iterator[Finding]:
    amd, host = seen.amd, seen.host
    if not host:
        yield found("not-judged", "its GPUs are AMD's, of which no capture is read")
        return
    if AMD_SOURCE in seen.unreadable:
        return
    if not amd.loaded:
        message = (
            f"the amdgpu module is not loaded; the PCI bus has {len(amd.on_bus)} of AMD's GPUs"
        )
        yield found("driver-missing", message, fix="install AMD's driver, or `modprobe amdgpu`")
        return
    if "/dev/kfd" not in amd.device_files:
        yield found("device-file-missing", "/dev/kfd does not exist", "/dev/kfd", _RELOAD)
    gpus = [gpu for gpu in amd.gpus if gpu.pci not in expected.dead_gpus]
    pairs, absent, extra = compare_gpus.pair(expected, gpus)
    tally = f"{expected.summary} declared, the amdgpu driver has {len(gpus)}"
    unusable = sorted(set(amd.on_bus) - {gpu.pci for gpu in gpus} - set(expected.dead_gpus))
    for pci in unusable if absent else ():
        yield found("gpu-lost", f"{tally}; it cannot use the card at PCI {pci}", pci, _RELOAD)
    if not unusable:
        yield from compare_gpus.absent_cards(expected, absent, tally, gpus, usual_pci)
    for gpu in extra:
        yield found("gpu-extra", f"{tally}; {gpu} is an undeclared {gpu.name or 'card'}", gpu.file)
    at, own = compare_gpus.by_minor(expected, gpus), host._replace(device_files=amd.device_files)
    for card, gpu in pairs:
        if amd.on_bus.get(gpu.pci or "") == "gone":
            yield found("gpu-off-bus", f"{gpu} has fallen off the PCI bus", gpu.file)
            continue
        yield from compare_gpus.identity(card, gpu)
        for finding in compare_gpus.device_file(expected, card, gpu, at.get(card.minor), own):
            yield finding._replace(fix=_RELOAD) if finding.code != "gpu-wrong-minor" else finding
        yield from compare_gpus.socket(expected, card, gpu, own)
        yield from _own_faults(gpu)
    yield from compare_gpus.unjudged(expected, pairs)
