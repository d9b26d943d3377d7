"""`validate --jobs`: what only a real job can show. It runs on the controller, as root."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence

from clustergen.findings import Finding, Json
from clustergen.host.core.programs import run
from clustergen.host.spec.finding_codes import found

# Prints each GPU that the job may open. A device with no driver behind it is open to it too.
_LIST_DEVICES = (
    'for f in $1[0-9]*; do case $( (: <"$f") 2>&1) in '
    '*"not permitted"*|*"denied"*) ;; *) echo "$f";; esac; done'
)


def _confined(node: str, partition: str, gres: str, stem: str) -> Iterator[Finding]:
    request = (f"--nodelist={node}", f"--partition={partition}", f"--gres={gres}")
    options = ("--job-name=clustergen-validate", "--time=1", "--immediate=10", "--chdir=/")
    job = run("srun", *request, *options, "sh", "-c", _LIST_DEVICES, "sh", stem, timeout=60)
    devices = job.out.split()
    if not job.ok and "are busy" in job.err:
        finding = found("not-judged", "no GPU was free for the trial job", fix="try again later")
    elif not job.ok:
        finding = found("job-not-confined", f"a one-GPU job did not run: {job.complaint}")
    elif len(devices) != 1:
        finding = found("job-not-confined", f"a one-GPU job could open {len(devices)} GPUs")
    else:
        return
    yield finding._replace(nodes=(node,))


def _limited(what: str, options: Sequence[str]) -> Iterator[Finding]:
    """--test-only asks the scheduler, and submits nothing."""
    if run("sbatch", "--test-only", "--chdir=/", *options, "--wrap=true").ok:
        yield found("limit-not-enforced", f"Slurm would start a job over {what}")


def attempt(nodes: Sequence[Sequence[str]], over_limits: Mapping[str, Sequence[str]]) -> Json:
    """`nodes` has a node, its partition, a one-GPU request and the stem of its GPUs' files."""
    os.chdir("/")
    findings = [finding for trial in nodes for finding in _confined(*trial)]
    findings += [f for what, options in over_limits.items() for f in _limited(what, options)]
    return {"findings": [finding.to_json() for finding in findings]}
