"""Stand-ins for dcgmi, all_reduce_perf, nvbandwidth and gpu_burn. They compute nothing.

Each prints in the real program's format what the simulated machine would measure.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from clustergen.lab.host.machine import Machine
from clustergen.lab.host.simulate import STATE

_MEETING = Path("/home/.simulated-nccl")  # every lab host has the same /home


def dcgmi(machine: Machine, arguments: Sequence[str]) -> Iterator[str]:
    fault = {
        "error_category": 9,
        "error_id": 20,
        "error_severity": 2,
        "warning": "simulated memory mismatch",
    }
    results = [
        {"entity_group": "GPU", "entity_group_id": 1, "entity_id": index}
        | ({"status": "Fail", "warnings": [fault]} if card.computes_wrongly else {"status": "Pass"})
        for index, card in enumerate(machine.cards)
    ]
    has_failed = any(card.computes_wrongly for card in machine.cards)
    test = {
        "name": "memory",
        "results": results,
        "test_summary": {"status": "Fail" if has_failed else "Pass"},
    }
    categories = [{"category": "Hardware", "tests": [test]}]
    yield json.dumps({"DCGM Diagnostic": {"test_categories": categories}}, indent=1)
    sys.exit(226 if has_failed else 0)


def _of_all_ranks(speed: float) -> dict[str, float]:
    """Each node's speed, for the first task. The others only say theirs."""
    node, size = (
        os.environ.get("SLURMD_NODENAME", "localhost"),
        int(os.environ.get("SLURM_NNODES", 1)),
    )
    if size == 1:
        return {node: speed}
    folder = _MEETING / os.environ["SLURM_JOB_ID"]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{node} {speed}").touch()
    if os.environ["SLURM_PROCID"] != "0":
        sys.exit(0)
    while len(names := [path.name.split() for path in folder.iterdir()]) < size:
        time.sleep(0.05)
    return {name: float(speed) for name, speed in names}


def all_reduce_perf(machine: Machine, arguments: Sequence[str]) -> Iterator[str]:
    is_alone = os.environ.get("SLURM_NNODES", "1") == "1"
    speeds = _of_all_ranks(
        min(c.speed for c in machine.cards) if is_alone else machine.network_speed
    )
    gpus = int(arguments[arguments.index("-g") + 1])
    yield f"# nThread 1 nGpus {gpus} minBytes 268435456 maxBytes 4294967296 step: 4(factor)\n#"
    for rank, host in enumerate(host for host in speeds for _ in range(gpus)):
        device = f"device {rank % gpus:2} [0x17] {machine.cards[0].name}"
        yield f"#  Rank {rank:2} Group  0 Pid 4242 on {host:>10} {device}"
    yield "#  size  count  type  redop  root" + "  time  algbw  busbw #wrong" * 2
    for size, part in ((2**28, 0.8), (2**30, 0.95), (2**32, 1)):
        busbw = (230 if is_alone else 180) * part * min(speeds.values())
        yield (
            f"  {size}  {size // 4}  float  sum  -1"
            + f"  {size / busbw / 571:.1f}  {busbw / 1.75:.2f}  {busbw:.2f}  0" * 2
        )
    yield "# Out of bounds values : 0 OK"


def nvbandwidth(machine: Machine, arguments: Sequence[str]) -> Iterator[str]:
    cells = [25 * card.speed for card in machine.cards]
    for name, arrow in (("host_to_device_memcpy_ce", "->"), ("device_to_host_memcpy_ce", "<-")):
        yield f"Running {name}.\nmemcpy CE CPU(row) {arrow} GPU(column) bandwidth (GB/s)"
        yield "  " + "".join(f"{index:10}" for index in range(len(cells)))
        yield " 0" + "".join(f"{cell:10.2f}" for cell in cells)
        yield f"\nSUM {name} {sum(cells):.2f}\n"


def gpu_burn(machine: Machine, arguments: Sequence[str]) -> Iterator[str]:
    speeds = " - ".join(f"2261 ({17000 * card.speed:.0f} Gflop/s)" for card in machine.cards)
    errors = " - ".join("7  (WARNING!)" if card.computes_wrongly else "0" for card in machine.cards)
    temperatures = " - ".join("60 C" for _ in machine.cards)
    yield f"100.0%  proc'd: {speeds}   errors: {errors}   temps: {temperatures}"
    yield f"done\n\nTested {len(machine.cards)} GPUs:"
    for index, card in enumerate(machine.cards):
        yield f"\tGPU {index}: {'FAULTY' if card.computes_wrongly else 'OK'}"


PROGRAMS = {one.__name__: one for one in (dcgmi, all_reduce_perf, nvbandwidth, gpu_burn)}

if __name__ == "__main__":
    for line in PROGRAMS[sys.argv[1]](
        Machine.from_json(json.loads(STATE.read_text())), sys.argv[2:]
    ):
        print(line)
