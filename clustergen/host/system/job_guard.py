"""The last look for jobs, taken on the host itself just before a step that could end one."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from pathlib import Path

from clustergen.findings import Json, Refused, first_few
from clustergen.host.core.text_files import read_file

_EXIT_SECONDS = 10  # a step's slurmstepd outlives the job's place in the queue by a moment


def jobs_here() -> set[str]:
    """Each step has a slurmstepd, which runs on even while slurmd and slurmctld are away."""
    titles = (read_file(f"{folder}/cmdline") for folder in Path("/proc").glob("[0-9]*"))
    steps = (re.match(r"slurmstepd: \[(\w+)\.", title) for title in titles)
    return {step[1] for step in steps if step}


def refuse_under_jobs(step: str, spared: Sequence[str] | None) -> Json:
    """`spared` are the jobs that the plan knows the step to leave alone.

    It is None where the admin has accepted the loss of jobs, or the step can end none.
    """
    deadline = time.monotonic() + _EXIT_SECONDS
    while spared is not None and (jobs := jobs_here().difference(spared)):
        if time.monotonic() > deadline:
            message = f"{step} would end jobs {first_few(sorted(jobs))}, which run on this node"
            fix = "wait for them with `clustergen apply --drain`, or pass --accept-job-loss"
            raise Refused.of("jobs-at-risk", message, fix)
        time.sleep(0.2)
    return {}


def unplanned(work: str) -> Refused:
    """For a step that finds more to do than the plan showed."""
    message = f"{work}, which the plan did not show, so this step stopped before doing it"
    fix = "apply again: the new plan will show it"
    return Refused.of("unplanned-work", message, fix)
