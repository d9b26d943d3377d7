"""`validate --jobs`: what only a real job can show. It runs on the controller, as root."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding
from clustergen.host.core.programs import Result, run
from clustergen.host.spec.finding_codes import found
from clustergen.host.system import users

# Prints each GPU that the job may open. A device with no driver behind it is open to it too.
_LIST_DEVICES = (
    'for f in $1[0-9]*; do case $( (: <"$f") 2>&1) in '
    '*"not permitted"*|*"denied"*) ;; *) echo "$f";; esac; done'
)


# What sbatch says when a limit of an account or a QOS has refused the job.
_BY_A_LIMIT = re.compile(r"violates accounting/QOS policy|\b(QOS|Assoc)(Max|Grp)\w+")


class OneGpuJob(NamedTuple):
    node: str
    user: str
    options: Sequence[str]
    stem: str  # of the GPUs' device files


def _confined(node: str, user: str, request: Sequence[str], stem: str) -> Iterator[Finding]:
    options = ("--job-name=clustergen-validate", "--time=1", "--immediate=10", "--chdir=/")
    command = ("srun", f"--nodelist={node}", *request, *options, "sh", "-c", _LIST_DEVICES)
    if not users.find(user):
        job = Result(1, "", f"{user} is no Unix user on the controller")
    else:
        job = run(*command, "sh", stem, timeout=60, user=None if user == "root" else user)
    devices = job.out.split()
    if not job.ok and "are busy" in job.err:
        finding = found("trial-not-run", "no GPU was free for the trial job")
    elif not job.ok:
        finding = found("trial-not-run", f"a one-GPU job did not run: {job.complaint}")
    elif len(devices) != 1:
        finding = found("job-not-confined", f"a one-GPU job could open {len(devices)} GPUs")
    else:
        return
    yield finding._replace(nodes=(node,))


def of_a_job_over(what: str, answer: Result) -> Iterator[Finding]:
    if answer.ok:
        yield found("limit-not-enforced", f"Slurm would start a job over {what}")
    elif not _BY_A_LIMIT.search(answer.err):
        message = f"a job over {what} was refused for another reason: {answer.complaint}"
        yield found("trial-not-run", message, fix="fix that, or waive trial-not-run for any node")


def attempt(jobs: Sequence[OneGpuJob], over_limits: Mapping[str, Sequence[str]]) -> list[Finding]:
    os.chdir("/")
    findings = [finding for trial in jobs for finding in _confined(*trial)]
    for what, options in over_limits.items():
        # --test-only asks the scheduler, and submits nothing.
        answer = run("sbatch", "--test-only", "--chdir=/", *options, "--wrap=true")
        findings += of_a_job_over(what, answer)
    return findings
