"""Runs one test as a Slurm job that has its nodes to itself."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from clustergen.host.agents.deep import outputs
from clustergen.host.agents.deep.results import Evidence, Result, one_line
from clustergen.host.core import programs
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
# srun's other refusals, such as "node configuration is not available", would come again.
_BUSY = "nodes are busy|Required node not available|Immediate execution|not start immediately"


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
    said = one_line(job.complaint[-200:])
    if _STARTED not in job.out:
        is_busy = re.search(_BUSY, job.err)
        return None if is_busy else Result(not_run=f"Slurm did not start the job: {said}")
    if job.status == 127 and "error while loading" not in job.err:
        return Result(not_run=f"{program} is not installed")
    result = outputs.read(test, f"{job.out}\n{job.err}", nodes)
    if "DUE TO TIME LIMIT" in job.err and not result.faults:
        return Result(faults=[f"{program} hung"], evidence=Evidence.STRONG)
    if job.ok or result.faults or (test == DCGM and (result.warnings or result.slow)):
        return result
    # An unexplained failure may be the program's own, so it is no verdict on the node.
    return Result(not_run=f"{result.not_run or 'it failed'} (status {job.status}): {said}")


@functools.cache
def _has_plugin(mpi: str) -> bool:
    listed = programs.run("srun", "--mpi=list")
    return mpi in re.findall(r"\w+", listed.out + listed.err)


def _mpi(plan: DeepPlan, test: str) -> str:
    """A build with Open MPI 4 aborts without PMI even on one node, and any other ignores PMI."""
    return plan.mpi if test == NCCL_PAIRS or (test == NCCL and _has_plugin(plan.mpi)) else "none"


def _command(plan: DeepPlan, test: str, gpus: int) -> list[str]:
    return ["sh", "-c", _SCRIPT, "sh", plan.programs[test], *_arguments(plan, test, gpus)]


def run(
    plan: DeepPlan, target: Target, test: str, nodes: Sequence[str], cpus: int
) -> Result | None:
    """srun's --exclusive gives the job the node, and its step only the CPUs that it asks for."""
    minutes = plan.minutes(test)
    job = programs.run(
        "srun",
        *(f"--job-name={JOB_NAME}", f"--partition={target.partition}", f"--time={minutes}"),
        *(f"--nodelist={','.join(nodes)}", f"--nodes={len(nodes)}", "--ntasks-per-node=1"),
        *("--exclusive", f"--cpus-per-task={cpus}", "--mem=0", f"--gres=gpu:{target.gpus}"),
        *("--cpu-bind=none", "--chdir=/", f"--immediate={_START_SECONDS}", "--kill-on-bad-exit"),
        f"--mpi={_mpi(plan, test)}",
        *_command(plan, test, target.gpus),
        timeout=(minutes + 10) * 60,  # Slurm ends the job long before
    )
    return result_of(test, plan.programs[test], job, len(nodes))


def run_here(asked: DeepPlan, test: str, gpus: int) -> Result:
    """On a drained node, which can take no job."""
    job = programs.run(*_command(asked, test, gpus), timeout=asked.minutes(test) * 60)
    result = result_of(test, asked.programs[test], job, 1) if _STARTED in job.out else None
    return result or Result(not_run=one_line(job.complaint))
