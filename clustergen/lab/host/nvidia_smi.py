"""A stand-in for nvidia-smi on simulated GPUs. In a job, it shows only those that the job has."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence

from clustergen.lab.host import simulate
from clustergen.lab.host.load import may_open
from clustergen.lab.host.machine import Card, Machine

_SHOWN_UNASKED = "index,name,pci.bus_id,memory.total,temperature.gpu,driver_version"
_UNITS = {"memory.total": "MiB", "power.limit": "W"}
_NO_DRIVER, _NO_DEVICE, _NO_PERMISSION, _GPU_LOST = 9, 6, 4, 15  # nvidia-smi's exit statuses


def _fields(index: int, card: Card, machine: Machine) -> dict[str, object]:
    return {
        "index": index,
        "name": card.name,
        "uuid": card.uuid,
        "serial": card.serial,
        "pci.bus_id": f"0000{card.pci.upper()}",
        "memory.total": card.memory,
        "temperature.gpu": card.values["temperature"],
        "power.limit": f"{card.values['power_limit'] / 1000:.2f}",
        "vbios_version": card.vbios,
        "driver_version": machine.driver,
    }


def _csv(rows: Sequence[dict[str, object]], query: str, options: Sequence[str]) -> Iterator[str]:
    names = [name.strip() for name in query.split(",")]
    if unknown := [name for name in names if name not in rows[0]]:
        sys.exit(f"the lab's nvidia-smi has no field {unknown[0]}; it has {', '.join(rows[0])}")
    if "noheader" not in options:
        yield ", ".join(f"{name} [{_UNITS[name]}]" if name in _UNITS else name for name in names)
    units = {} if "nounits" in options else _UNITS
    for row in rows:
        yield ", ".join(f"{row[name]} {units.get(name, '')}".strip() for name in names)


def _reset(cards: Sequence[Card]) -> int:
    if os.geteuid():
        print("Only root can reset a GPU.")
        return _NO_PERMISSION
    for card in cards:
        simulate.main("reset", minor=str(card.minor))
        print(f"GPU 0000{card.pci.upper()} was successfully reset.")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="nvidia-smi", description=__doc__)
    parser.add_argument("-L", "--list-gpus", action="store_true")
    parser.add_argument("-i", "--id", metavar="INDEX|PCI|UUID")
    parser.add_argument("-q", "--query", action="store_true")
    parser.add_argument("-r", "--gpu-reset", action="store_true")
    parser.add_argument("--query-gpu", default=_SHOWN_UNASKED, metavar="FIELDS")
    parser.add_argument("--format", default="csv", metavar="csv[,noheader][,nounits]")
    asked, machine = parser.parse_args(), Machine.from_json(json.loads(simulate.STATE.read_text()))
    if "nvmlInit_v2" in machine.failing:
        print("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")
        return _NO_DRIVER
    visible = (card for card in machine.cards if may_open(f"/dev/nvidia{card.minor}"))
    chosen = {
        index: card
        for index, card in enumerate(visible)
        if asked.id in (None, str(index), card.pci, card.uuid)
    }
    working = {index: card for index, card in chosen.items() if "every_call" not in card.failing}
    for card in (card for index, card in chosen.items() if index not in working):
        print(f"Unable to determine the device handle for GPU {card.pci}: GPU is lost")
    if not working:
        print("No devices were found")
        return _NO_DEVICE
    if asked.gpu_reset:
        return _reset(list(working.values()))
    rows = [_fields(index, card, machine) for index, card in working.items()]
    listed = (f"GPU {row['index']}: {row['name']} (UUID: {row['uuid']})" for row in rows)
    table = _csv(rows, asked.query_gpu, asked.format.split(","))
    details = (f"    {name:20}: {value}" for row in rows for name, value in row.items())
    print("\n".join(listed if asked.list_gpus else details if asked.query else table))
    return 0 if working == chosen else _GPU_LOST


if __name__ == "__main__":
    sys.exit(main())
