"""The declaration against what was seen. Pure: the same for SSH, a capture and the health check."""

from collections.abc import Iterator, Mapping, Sequence

from clustergen.findings import Finding
from clustergen.host.hardware.checks import (
    acs,
    amd_gpus,
    compare_gpus,
    file_systems,
    gpu_health,
    gpudirect,
    mig_instances,
    nvlink_errors,
    outages,
    pcie_replays,
    persistence,
    port_counters,
    ports,
    power_limit,
    slowdown,
    stray_processes,
    temperature,
    unread,
    vbios,
    xids,
)
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import ERROR, found
from clustergen.host.spec.hardware_facts import (
    LOST,
    RESET_REQUIRED,
    TIMEOUT,
    Gpu,
    HardwareFacts,
    Host,
)
from clustergen.host.spec.node_spec import AMD, NodeSpec, has_switch_trays

_NO_DRIVER = {
    "LibraryNotFound": "libnvidia-ml.so.1 is not installed",
    "DriverNotLoaded": "the nvidia module is not loaded",
}
# The checks of a node's condition. The first fault that is found becomes a drain's reason.
CHECKS = (
    xids, outages, stray_processes, slowdown, temperature, power_limit, pcie_replays, nvlink_errors,
    persistence, vbios, ports, port_counters, gpudirect, acs, file_systems, unread,
)  # fmt: skip


def subject_of(
    expected: NodeSpec, seen: HardwareFacts, usual_vbios: Mapping[str, str] = {}
) -> Subject:
    gpus = seen.amd.gpus if expected.vendor == AMD else compare_gpus.all_gpus(seen)
    declared = gpus if expected.cards or expected.mig_pool else ()
    live = [gpu for gpu in declared if gpu.pci not in expected.dead_gpus]
    return Subject(expected, seen, live, usual_vbios)


def compare(
    node: str,
    expected: NodeSpec,
    seen: HardwareFacts,
    today: str,
    usual_pci: Sequence[str] = (),
    usual_vbios: Mapping[str, str] = {},
) -> list[Finding]:
    """`usual_pci` is where this node's like have their GPUs, to name one that left no trace."""
    subject = subject_of(expected, seen, usual_vbios)
    findings = [
        *(amd_gpus.check if expected.vendor == AMD else _gpus)(expected, seen, usual_pci),
        *(_machine(expected, seen.host) if seen.host else ()),
        *(finding for module in CHECKS for finding in module.check(subject)),
    ]
    if expected.until and expected.until < today:
        message = f"the exception ({expected.reason}) ended on {expected.until}"
        findings.append(found("exception-expired", message))
    return for_node(node, expected, findings)


def for_node(node: str, expected: NodeSpec, findings: Sequence[Finding]) -> list[Finding]:
    """What the model drains for is an error, and what it waives is left out."""
    return [
        f._replace(nodes=(node,), severity=ERROR if f.code in expected.drain_for else f.severity)
        for f in findings
        if f.code not in expected.waive
    ]


def _gpus(expected: NodeSpec, seen: HardwareFacts, usual_pci: Sequence[str]) -> Iterator[Finding]:
    host = seen.host
    if expected.foreign_gpus:
        fix = "for AMD's cards, declare them under gpus in a model, with no gres_conf"
        yield found("not-judged", "its GPUs are not NVIDIA's", fix=fix)
        return
    if expected.cards or expected.mig_pool:
        if seen.nvml.error:
            yield from _without_nvml(expected, seen, usual_pci)
            return
        yield from _driver(expected, seen)
    gpus = compare_gpus.all_gpus(seen)
    for gpu in gpus:
        if gpu.pci in expected.dead_gpus and gpu.number >= 0 and gpu_health.is_sound(gpu):
            message = f"{gpu} is left out as dead ({expected.reason}), and now looks sound"
            yield found("exception-recovered", message, gpu.file)
        if gpu.pci in expected.dead_gpus and gpu.mig and expected.autodetect:
            message = f"{gpu} is left out as dead, and still has MIG instances for Slurm to detect"
            fix = "restart slurmd, whose unit removes them; if they stay, reboot the node"
            yield found("mig-layout", message, gpu.file, fix)
    gpus = [gpu for gpu in gpus if gpu.pci not in expected.dead_gpus]
    of_cards, whole = mig_instances.whole_cards(expected, gpus)
    yield from compare_gpus.cards(of_cards, whole, seen, usual_pci)
    yield from mig_instances.check(expected, gpus)
    if expected.cards or expected.mig_pool:
        yield from gpu_health.faults(expected, gpus, host)
    if host and expected.cards:
        yield from _support(expected, host)
        yield from _fabric_manager(expected, host, gpus)


def _without_nvml(
    expected: NodeSpec, seen: HardwareFacts, usual_pci: Sequence[str]
) -> Iterator[Finding]:
    """A card that is gone comes first: it is the likely cause, and so the drain's reason."""
    host = seen.host
    if host:
        yield from compare_gpus.on_the_bus(expected, host, usual_pci)
    driver = list(_driver(expected, seen))
    yield from driver
    # Fabric Manager cannot run without a driver, so a fault of the driver says it all.
    if host and host.nvswitches and not any(f.code.startswith("driver-") for f in driver):
        yield from _fabric_manager(expected, host, ())


def _driver(expected: NodeSpec, seen: HardwareFacts) -> Iterator[Finding]:
    error, host = seen.nvml.error, seen.host
    bound = host.pci_gpus if host else {}
    nouveau = [pci for pci in bound if bound[pci] == "nouveau" and pci not in expected.dead_gpus]
    module, library = host and host.module, seen.nvml.library
    if nouveau:
        message = f"nouveau is bound to PCI {', '.join(nouveau)}, where nvidia should be"
        yield found("driver-nouveau", message, nouveau[0])
    elif error == "LibRmVersionMismatch":
        versions = f"library {library or 'of another version'}, loaded module {module}"
        yield found("driver-mismatch", f"NVML does not start: {versions}")
    elif error in _NO_DRIVER:
        there = f"; the PCI bus has {len(bound)}" if host else ""
        yield found(
            "driver-missing", f"{_NO_DRIVER[error]}, with {expected.summary} declared{there}"
        )
    elif error == RESET_REQUIRED:
        yield found("gpu-needs-reset", "NVML does not start until a GPU is reset")
    elif error == LOST:
        named = [str(gpu) for gpu in seen.nvml.gpus if gpu.pci not in expected.dead_gpus]
        # With a card left out as dead, a lost one that has no address may be that one.
        if named or not expected.dead_gpus:
            yield found("gpu-lost", f"NVML cannot reach {' or '.join(named) or 'one of the GPUs'}")
        else:
            message = "a lost GPU stops NVML, so every GPU's state is unknown"
            yield found("nvml-unreadable", message)
    elif error == TIMEOUT:
        yield found("nvml-timeout", "NVML did not start in time, so every GPU's state is unknown")
    elif error:
        # A dead card can stop NVML for root, and not for a job, to which that card is closed.
        is_fault = error in gpu_health.DRIVER_FAILURES and not expected.dead_gpus
        code = "nvml-failed" if is_fault else "nvml-unreadable"
        yield found(code, f"NVML did not start ({error}), so every GPU's state is unknown")


def _support(expected: NodeSpec, host: Host) -> Iterator[Finding]:
    if "/dev/nvidiactl" not in host.device_files:
        yield found("device-file-missing", "/dev/nvidiactl does not exist", "/dev/nvidiactl")
    if not host.uvm_loaded or "/dev/nvidia-uvm" not in host.device_files:
        lack = "/dev/nvidia-uvm does not exist" if host.uvm_loaded else "nvidia-uvm is not loaded"
        yield found("uvm-missing", lack, "/dev/nvidia-uvm")


def _fabric_manager(expected: NodeSpec, host: Host, gpus: Sequence[Gpu]) -> Iterator[Finding]:
    """Where it runs on a rack's switch trays, only the GPUs' fabric state shows that it works."""
    if host.fabric_manager is not False or not (expected.nvswitch or host.nvswitches):
        return
    names = [*(gpu.name for gpu in gpus), *(card.product for card in expected.cards)]
    if host.nvswitches or not any(map(has_switch_trays, names)):
        message = "the node has NVSwitch, and nv-fabricmanager is not running"
        yield found("fabric-manager-down", message)
    elif any(gpu.fabric is None and not gpu.errors for gpu in gpus):
        message = "nvswitch is declared, and NVML reports no fabric state by which to check it"
        fix = "remove nvswitch if the node is not connected to NVLink switch trays"
        yield found("not-judged", message, fix=fix)


def _machine(expected: NodeSpec, host: Host) -> Iterator[Finding]:
    if host.cores:
        seen = (len(host.sockets), host.cores // len(host.sockets), host.cpus // host.cores)
        declared = (expected.sockets, expected.cores_per_socket, expected.threads_per_core)
        shape = "x".join(map(str, seen))
        if expected.cpus and host.cpus < expected.cpus:
            yield found("cpu-count", f"{expected.cpus} CPUs declared, {host.cpus} seen ({shape})")
        elif any(wanted not in (None, there) for wanted, there in zip(declared, seen)):
            wanted_shape = "x".join(str(number or "?") for number in declared)
            message = f"sockets x cores x threads: {wanted_shape} declared, {shape} seen"
            yield found("cpu-layout", message)
    if expected.real_memory and host.memory:
        sizes = f"RealMemory is {expected.real_memory} MiB, and the node has {host.memory}"
        if host.memory < expected.real_memory:
            yield found("memory-low", sizes)
        elif host.memory * 0.999 < expected.real_memory:
            yield found("memory-no-margin", sizes)
