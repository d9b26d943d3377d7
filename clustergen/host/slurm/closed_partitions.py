"""Keeps a partition that an admin closed from running jobs while slurmctld starts again."""

import re
from collections.abc import Iterator, Mapping

from clustergen.findings import Json
from clustergen.host.core.programs import output, run
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.slurm import scontrol

_CLOSED = STATE / "closed-partitions.json"
_TASKS_AT_ONCE = 5000  # in one argument


def _record() -> Json:
    return read_json(_CLOSED) or {"closed": {}, "held": []}


def are_remembered() -> bool:
    return _CLOSED.exists()


def for_scontrol(job: str) -> Iterator[str]:
    """squeue writes an array's tasks with a step, as 7_[1-9:2], which scontrol does not read."""
    stepped = re.fullmatch(r"(\d+)_\[(\d+)-(\d+):(\d+)\]", job)
    if not stepped:
        yield job
        return
    tasks = list(map(str, range(int(stepped[2]), int(stepped[3]) + 1, int(stepped[4]))))
    for start in range(0, len(tasks), _TASKS_AT_ONCE):
        yield f"{stepped[1]}_[{','.join(tasks[start : start + _TASKS_AT_ONCE])}]"


def remember(keeps_state: bool) -> None:
    """Where Slurm would reopen a partition, its pending jobs are held until it is closed again."""
    record = _record()  # an interrupted apply may have left one
    now = {name: state for name, state in scontrol.partitions().items() if state != "UP"}
    closed = {**record["closed"], **now}
    stopped = {name for name, state in closed.items() if state in ("DOWN", "INACTIVE")}
    jobs = scontrol.jobs() if stopped and not keeps_state else []
    free = [j.id for j in jobs if j.is_pending and j.priority and stopped & set(j.partitions)]
    write_json(_CLOSED, {"closed": closed, "held": [*record["held"], *free]})
    for name in (name for job in free for name in for_scontrol(job)):
        run("scontrol", "hold", name)  # it may have been cancelled meanwhile


def close_again(declared: Mapping[str, str]) -> None:
    """`declared` are the states that the model has just changed, and those win."""
    record = _record()
    wanted = {**record["closed"], **declared}
    for name, state in (scontrol.partitions() if wanted else {}).items():
        if wanted.get(name, state) != state:
            output("scontrol", "update", f"partitionname={name}", f"state={wanted[name]}")
    for name in (name for job in record["held"] for name in for_scontrol(job)):
        run("scontrol", "release", name)
    _CLOSED.unlink(missing_ok=True)
