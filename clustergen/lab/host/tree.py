"""A machine as the files that the kernel and the simulated NVML would show of it."""

from collections.abc import Iterator

from clustergen.lab.host.machine import Card, Machine, Port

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
GPU_MAJOR, CAPS_MAJOR, UVM_MAJOR, AMD_MAJOR = 60, 61, 62, 63
CLASSES = ("infiniband", "kfd")  # these are added to /sys/class
_AMD_DEVICES = {"MI100": 0x738C, "MI210": 0x740F, "MI300X": 0x74A1}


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


def _behind_a_bridge(card: Card) -> dict[str, str]:
    """As in sysfs, the card's folder is inside its bridge's, and a link leads there."""
    bridge = f"{card.pci[:5]}{int(card.pci[5:7], 16) - 1:02x}:00.0"
    # Source validation alone redirects nothing: see Linux's drivers/pci/p2pdma.c.
    acs = "\x0d\x00\x01\x00\x5f\x00" + ("\x1d\x00" if card.acs else "\x01\x00")
    own = _pci(f"{bridge}/{card.pci}", "0x030200", card.bound_to, card.off_bus)
    return own | {
        f"pci/{bridge}/class": "0x060400",
        f"pci/{bridge}/config": ("\x00" * 0x100 + acs).ljust(4095, "\x00"),
        f"pci/{card.pci}": f"{LINK}{bridge}/{card.pci}",
    }


def _port(port: Port) -> dict[str, str]:
    guid = ":".join(port.guid[n : n + 4] for n in range(0, 16, 4))
    names = ("link_downed", "symbol_error", "port_xmit_discards")
    own = {
        "link_layer": port.link_layer,
        "rate": f"{port.rate} Gb/sec (4X)",
        "phys_state": "5: LinkUp" if "ACTIVE" in port.state else "2: Polling",
        **({"state": port.state} if port.state else {}),
        **{f"counters/{name}": 0 for name in names},
        **port.counters,
    }
    folder = f"infiniband/{port.adapter}"
    return {f"{folder}/node_guid": guid, **{f"{folder}/ports/1/{k}": str(own[k]) for k in own}}


def _amd(machine: Machine, number: int, card: Card) -> dict[str, str]:
    folder, bus = f"pci/{card.pci}", int(card.pci[5:7], 16)
    counts = "aca_umc" if " MI3" in card.name else "umc_err_count"  # as amdgpu_aca.c names it
    tree = _pci(card.pci, "0x120000", "amdgpu", card.off_bus) | {
        f"{folder}/vendor": "0x1002",
        f"{folder}/product_name": card.name,
        f"{folder}/vbios_version": card.vbios,
        f"{folder}/serial_number": card.serial,
        f"{folder}/local_cpulist": ",".join(
            _ranges(machine, card.socket * machine.cores, machine.cores)
        ),
        f"{folder}/current_link_width": str(card.values["pcie_width"]),
        f"{folder}/max_link_width": str(card.values["pcie_max_width"]),
        f"{folder}/ras/{counts}": f"ue: {card.values['ecc_errors']}\nce: 0",
    }
    if machine.driver and (card.off_bus or not card.failing):
        device = _AMD_DEVICES.get(card.name.rpartition(" ")[2], 0xFFFF)
        node = f"kfd/kfd/topology/nodes/{number}"
        tree[f"{node}/mem_banks/0/properties"] = f"size_in_bytes {card.memory * 2**20}"
        tree[f"{node}/properties"] = (
            f"cpu_cores_count 0\nsimd_count 416\nvendor_id 4098\ndevice_id {device}\n"
            f"location_id {bus << 8}\ndomain 0\ndrm_render_minor {card.minor}\n"
            f"unique_id {int(card.uuid[-12:], 16)}"
        )
    return tree


def _nvml(machine: Machine, card: Card) -> str:
    near = machine.cores // 2 if card.near_part_of_socket else machine.cores
    lines = {
        **{key: getattr(card, key) for key in ("name", "memory", "pci", "minor", "uuid", "vbios")},
        "serial": card.serial,
        "part_number": "900-00000-0000-000",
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
    for port in machine.ports:
        tree |= _port(port)
    if not machine.amd:
        return tree | _nvidia(machine)
    for number, card in enumerate(machine.cards, 1):
        tree |= _amd(machine, number, card)
    return tree


def _nvidia(machine: Machine) -> dict[str, str]:
    tree = {}
    system = {"driver": machine.driver, "count": len(machine.cards), **machine.failing}
    tree["nvml/system"] = "\n".join(f"{key} {value}" for key, value in system.items())
    if machine.has_nvlink_5:  # an adapter that manages the switches is all that shows of them
        tree |= _port(Port("mlx5_nvl", "InfiniBand", 100, "0" * 16))
        tree["infiniband/mlx5_nvl/device/vpd"] = "\x82SMDL=SW_MNG"
    for address in SWITCHES if machine.nvswitch and not machine.has_nvlink_5 else ():
        tree |= _pci(address, "0x068000", "nvidia-nvswitch")
    for index, card in enumerate(machine.cards):
        tree[f"nvml/{index}"] = _nvml(machine, card)
        tree |= _behind_a_bridge(card)
        tree |= _pci(f"{card.pci[:-1]}1", "0x040300", "snd_hda_intel")
        if machine.driver:
            about = (
                f"Model: \t\t {card.name}\nGPU UUID: \t {card.uuid}\nDevice Minor: \t {card.minor}"
            )
            tree[f"driver/nvidia/gpus/{card.pci}/information"] = about
    if machine.driver and machine.cards:
        kind = "Open Kernel" if machine.open_modules else "Kernel"
        tree["driver/nvidia/version"] = (
            f"NVRM version: Simulated {kind} Module  {machine.driver}  -"
        )
        minors = _capabilities(machine).items()
        tree["driver/nvidia-caps/mig-minors"] = "\n".join(f"{name} {n}" for name, n in minors)
        tree |= {"driver/nvidia-uvm/version": machine.driver} if machine.uvm else {}
    return tree


def devices(machine: Machine) -> dict[str, tuple[int, int]]:
    if not (machine.driver and machine.cards):
        return {}
    if machine.amd:
        cards = {f"dri/renderD{c.minor}": (AMD_MAJOR, c.minor) for c in machine.cards if c.has_file}
        return {**cards, "kfd": (AMD_MAJOR, 0)}
    nodes = {f"nvidia{c.minor}": (GPU_MAJOR, c.minor) for c in machine.cards if c.has_file}
    nodes |= {
        f"nvidia-caps/nvidia-cap{n}": (CAPS_MAJOR, n) for n in _capabilities(machine).values()
    }
    nodes |= {"nvidia-uvm": (UVM_MAJOR, 0)} if machine.uvm else {}
    return {**nodes, "nvidiactl": (GPU_MAJOR, 255)}
