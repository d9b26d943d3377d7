"""Stand-ins for dcgmi, all_reduce_perf, nvbandwidth and gpu_burn. They compute nothing.

Each prints what the simulated machine would measure, in the format of the source that it names.
"""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clustergen.lab.host.machine import Card, Machine
from clustergen.lab.host.simulate import STATE

_OLD_DRIVER = "CUDA driver version is insufficient for CUDA runtime version"
_MEETING = Path("/home/.simulated-nccl")  # every lab host has the same /home


def _dcgm_test(name: str, machine: Machine, errors: Mapping[int, dict[str, object]]) -> object:
    results = [
        {"entity_group": "GPU", "entity_group_id": 1, "entity_id": index}
        | (
            {"status": "Fail", "warnings": [errors[index]]}
            if index in errors
            else {"status": "Pass"}
        )
        for index in range(len(machine.cards))
    ]
    summary = {"status": "Fail" if errors else "Pass"}
    return {"name": name, "results": results, "test_summary": summary}


def dcgmi(machine: Machine, arguments: Sequence[str]) -> Iterator[str]:
    """As dcgmi/Diag.cpp of DCGM 72fa3fe, with the numbers of dcgm_errors.h."""
    mismatch = {"error_category": 10, "error_id": 58, "error_severity": 2}
    mismatch_at = {
        index: {**mismatch, "warning": f"A simulated memory mismatch was detected on GPU {index}"}
        for index, card in enumerate(machine.cards)
        if card.computes_wrongly
    }
    categories = [
        {"category": "Deployment", "tests": [_dcgm_test("software", machine, {})]},
        {"category": "Hardware", "tests": [_dcgm_test("memory", machine, mismatch_at)]},
    ]
    report: dict[str, object] = {"test_categories": categories}
    if not machine.has_suitable_programs:
        report = {"runtime_error": "Detected unsupported Cuda version"}
    yield json.dumps({"DCGM Diagnostic": report}, indent="\t", separators=(",", " : "))
    sys.exit(205 if mismatch_at else 0 if machine.has_suitable_programs else 226)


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
    """As src/util.cu and src/common.h of nccl-tests a0b82b2."""
    if not machine.has_suitable_programs:
        yield f"{os.uname().nodename}: Test CUDA failure util.cu:676 '{_OLD_DRIVER}'"
        sys.exit(2)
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
    """As output.cpp and error_handling.h of nvbandwidth 66746a3."""
    yield "nvbandwidth Version: v0.8\nBuilt from Git version: v0.8\n"
    if not machine.has_suitable_programs:
        sys.exit(f"[cudaErrorInsufficientDriver] {_OLD_DRIVER} in expression cudaSetDevice(0)")
    cells = [25 * card.speed for card in machine.cards]
    for name, arrow in (("host_to_device_memcpy_ce", "->"), ("device_to_host_memcpy_ce", "<-")):
        yield f"Running {name}.\nmemcpy CE CPU(row) {arrow} GPU(column) bandwidth (GB/s)"
        yield "  " + "".join(f"{index:10}" for index in range(len(cells)))
        yield " 0" + "".join(f"{cell:10.2f}" for cell in cells)
        yield f"\nSUM {name} {sum(cells):.2f}\n"
    yield "Waived: \nNOTE: The reported results may not reflect the capabilities of a real machine."


def _burn_progress(cards: Sequence[Card], percent: int) -> str:
    """A GPU that hangs keeps its last speed, and only its count of work stays behind."""
    batches = [int(min(percent, 30 if c.hangs_under_load else 100) * c.speed / 5) for c in cards]
    work = "- ".join(f"{280 * n} ({17000 * c.speed:.0f} Gflop/s) " for c, n in zip(cards, batches))
    errors = "- ".join("7  (WARNING!)" if card.computes_wrongly else "0 " for card in cards)
    temperatures = "- ".join("60 C " for _ in cards)
    return f"\r{percent:.1f}%  proc'd: {work}  errors: {errors}  temps: {temperatures}"


def gpu_burn(machine: Machine, arguments: Sequence[str]) -> Iterator[str]:
    """As gpu_burn-drv.cpp of gpu-burn 3ead140."""
    yield f"Using compare file: compare.ptx\nBurning for {arguments[0]} seconds."
    if not machine.has_suitable_programs:
        cause = "the provided PTX was compiled with an unsupported toolchain."
        sys.exit(f"Couldn't init a GPU test: Error in load module (gpu_burn-drv.cpp:240): {cause}")
    yield "".join(_burn_progress(machine.cards, percent) for percent in range(10, 101, 5))
    yield f"Killing processes with SIGTERM (soft kill)\ndone\n\nTested {len(machine.cards)} GPUs:"
    for index, card in enumerate(machine.cards):
        yield f"\tGPU {index}: {'FAULTY' if card.computes_wrongly else 'OK'}"


PROGRAMS = {one.__name__: one for one in (dcgmi, all_reduce_perf, nvbandwidth, gpu_burn)}

if __name__ == "__main__":
    for line in PROGRAMS[sys.argv[1]](
        Machine.from_json(json.loads(STATE.read_text())), sys.argv[2:]
    ):
        print(line)
