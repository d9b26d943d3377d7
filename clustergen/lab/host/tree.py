"""A machine as the files that the kernel and the simulated NVML would show of it."""

from collections.abc import Iterator

from clustergen.lab.host.machine import Card, Machine

LINK = "-> "  # content that starts so stands for a symbolic link
SWITCHES = ("0000:f0:00.0", "0000:f1:00.0")
# What is mounted over what.
MOUNTS = {
    "driver": "/proc/driver",
    "meminfo": "/proc/meminfo",
    "cpu": "/sys/devices/system/cpu",
    "pci": "/sys/bus/pci/devices",
}
# Majors that Linux keeps for local use, so that no file can open a real GPU.
GPU_MAJOR, CAPS_MAJOR, UVM_MAJOR = 60, 61, 62


def _ranges(machine: Machine, first_core: int, cores: int) -> list[str]:
    """The kernel numbers every core's first thread, then every core's second."""
    starts = (first_core + t * machine.sockets * machine.cores for t in range(machine.threads))
    return [f"{start}-{start + cores - 1}" for start in starts]


def _cpus(machine: Machine) -> Iterator[tuple[str, str]]:
    cores = machine.sockets * machine.cores
    for name in ("online", "possible", "present"):
        yield f"cpu/{name}", f"0-{cores * machine.threads - 1}"
    for cpu in range(cores * machine.threads):
        core, folder = cpu % cores, f"cpu/cpu{cpu}/topology"
        socket = _ranges(machine, core - core % machine.cores, machine.cores)
        yield f"{folder}/core_siblings_list", ",".join(socket)
        yield f"{folder}/thread_siblings_list", ",".join(_ranges(machine, core, 1))


def _pci(address: str, kind: str, driver: str, off_bus: bool = False) -> dict[str, str]:
    return {
        f"pci/{address}/vendor": "0x10de",
        f"pci/{address}/class": kind,
        f"pci/{address}/config": "\xff" * 4 if off_bus else "\xde\x10\x00\x20",
        f"pci/{address}/driver": f"{LINK}../../drivers/{driver}",
    }


def _nvml(machine: Machine, card: Card) -> str:
    near = machine.cores // 2 if card.near_part_of_socket else machine.cores
    lines = {
        **{key: getattr(card, key) for key in ("name", "memory", "pci", "minor", "uuid")},
        "affinity": " ".join(_ranges(machine, card.socket * machine.cores, near)),
        **{f"link{index}": far for index, far in enumerate(card.links)},
        **{f"profile{index}": profile for index, profile in enumerate(card.profiles)},
        **({"mig_slices": card.profiles[-1].split()[1]} if card.profiles else {}),
        **card.values,
        **card.failing,
    }
    return "\n".join(f"{key} {value}" for key, value in lines.items())


def _capabilities(machine: Machine) -> dict[str, int]:
    """The driver's numbering of /dev/nvidia-caps, for the instances that the library can make."""
    return {
        f"gpu{card.minor}/gi{instance}/{inner}access": 3 + card.minor * 135 + instance * 9 + step
        for card in machine.cards
        for instance in (range(1, 9) if card.profiles else ())
        for step, inner in enumerate(("", "ci0/"))
    }


def files(machine: Machine) -> dict[str, str]:
    tree = dict(_cpus(machine))
    sizes = ("MemTotal", "MemFree", "MemAvailable")
    tree["meminfo"] = "\n".join(f"{name}: {machine.memory * 1024} kB" for name in sizes)
    system = {"driver": machine.driver, "count": len(machine.cards), **machine.failing}
    tree["nvml/system"] = "\n".join(f"{key} {value}" for key, value in system.items())
    for address in SWITCHES if machine.nvswitch else ():
        tree |= _pci(address, "0x068000", "nvidia-nvswitch")
    for index, card in enumerate(machine.cards):
        tree[f"nvml/{index}"] = _nvml(machine, card)
        tree |= _pci(card.pci, "0x030200", card.bound_to, card.off_bus)
        tree |= _pci(f"{card.pci[:-1]}1", "0x040300", "snd_hda_intel")
        if machine.driver:
            about = (
                f"Model: \t\t {card.name}\nGPU UUID: \t {card.uuid}\nDevice Minor: \t {card.minor}"
            )
            tree[f"driver/nvidia/gpus/{card.pci}/information"] = about
    if machine.driver and machine.cards:
        tree["driver/nvidia/version"] = (
            f"NVRM version: Simulated Kernel Module  {machine.driver}  -"
        )
        minors = _capabilities(machine).items()
        tree["driver/nvidia-caps/mig-minors"] = "\n".join(f"{name} {n}" for name, n in minors)
        tree |= {"driver/nvidia-uvm/version": machine.driver} if machine.uvm else {}
    return tree


def devices(machine: Machine) -> dict[str, tuple[int, int]]:
    if not (machine.driver and machine.cards):
        return {}
    nodes = {f"nvidia{c.minor}": (GPU_MAJOR, c.minor) for c in machine.cards if c.has_file}
    nodes |= {
        f"nvidia-caps/nvidia-cap{n}": (CAPS_MAJOR, n) for n in _capabilities(machine).values()
    }
    nodes |= {"nvidia-uvm": (UVM_MAJOR, 0)} if machine.uvm else {}
    return {**nodes, "nvidiactl": (GPU_MAJOR, 255)}
