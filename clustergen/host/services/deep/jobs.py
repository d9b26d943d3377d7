"""Runs one test as a Slurm job that has its nodes to itself."""

from __future__ import annotations

import re
from collections.abc import Sequence

from clustergen.host.core import programs
from clustergen.host.services.deep import outputs
from clustergen.host.services.deep.outputs import Result
from clustergen.host.spec.deep_plan import BURN, COPY, DCGM, NCCL, NCCL_PAIRS, DeepPlan, Target

JOB_NAME = "clustergen-deep"
_COPIES = (
    "host_to_device_memcpy_ce",
    "device_to_host_memcpy_ce",
    "device_to_device_memcpy_read_ce",
)
_STARTED = "clustergen: the job has started"
# gpu_burn reads its kernel from the current folder.
_SCRIPT = (
    f'echo "{_STARTED}"; program=$(command -v "$1") || exit 127; shift; '
    'cd "$(dirname "$(readlink -f "$program")")" && exec "$program" "$@"'
)
_START_SECONDS = 30  # for the end of the test before, and for the scheduler's next pass


def _arguments(plan: DeepPlan, test: str, gpus: int) -> list[str]:
    all_reduce = ["-b", "256M", "-e", "4G", "-f", "4", "-g", str(gpus)]
    return {
        DCGM: ["diag", "-r", str(plan.dcgm_level), "-j"],
        NCCL: all_reduce,
        NCCL_PAIRS: all_reduce,
        COPY: ["-t", *_COPIES],
        BURN: [str(plan.burn_seconds)],
    }[test]


def result_of(test: str, program: str, job: programs.Result, nodes: int) -> Result | None:
    """None if the job never started, as its nodes were taken meanwhile."""
    said = "".join(c if c.isprintable() else " " for c in job.complaint[-200:])
    if _STARTED not in job.out:
        is_busy = re.search("are busy|not available|Immediate execution", job.err)
        return None if is_busy else Result(not_run=f"Slurm did not start the job: {said}")
    if job.status == 127 and "error while loading" not in job.err:
        return Result(not_run=f"{program} is not installed")
    if "DUE TO TIME LIMIT" in job.err:
        return Result(faults=[f"{program} hung"])
    text = f"{job.out}\n{job.err}"
    readers = {DCGM: outputs.dcgm, COPY: outputs.nvbandwidth, BURN: outputs.gpu_burn}
    result = readers[test](text) if test in readers else outputs.nccl(text, nodes)
    if job.ok or result.faults or (result.warnings and test == DCGM):
        return result
    # An unexplained failure may be the program's own, so it is no verdict on the node.
    return Result(not_run=f"{result.not_run or 'it failed'} (status {job.status}): {said}")


def run(plan: DeepPlan, target: Target, test: str, nodes: Sequence[str]) -> Result | None:
    program, minutes = plan.programs[test], plan.minutes(test)
    job = programs.run(
        "srun",
        *(f"--job-name={JOB_NAME}", f"--partition={target.partition}", f"--time={minutes}"),
        *(f"--nodelist={','.join(nodes)}", f"--nodes={len(nodes)}", "--ntasks-per-node=1"),
        *("--exclusive", "--mem=0", f"--gres=gpu:{target.gpus}", "--cpu-bind=none", "--chdir=/"),
        *(f"--immediate={_START_SECONDS}", "--kill-on-bad-exit"),
        f"--mpi={plan.mpi if test == NCCL_PAIRS else 'none'}",
        *("sh", "-c", _SCRIPT, "sh", program, *_arguments(plan, test, target.gpus)),
        timeout=(minutes + 10) * 60,  # Slurm ends the job long before
    )
    return result_of(test, program, job, len(nodes))
