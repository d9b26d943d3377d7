"""Slurm's Prolog: keeps a job off GPUs that a stray process still holds."""

import glob
import os
import subprocess

from clustergen.findings import Json, Refused
from clustergen.host.agents import health
from clustergen.host.hardware.checks import compare, stray_processes
from clustergen.host.hardware.nvidia import nvml
from clustergen.host.spec.declaration import Declared, for_this_host, own_prologs
from clustergen.host.spec.hardware_facts import HardwareFacts

_NVML_SECONDS = 15


def _refuse_strays(declared: Declared) -> None:
    """A failure of NVML is the health check's to judge, and does not stop the job here."""
    node, expected = declared.node, declared.expected
    subject = compare.subject_of(expected, HardwareFacts(nvml.read(_NVML_SECONDS, strays=True)))
    findings = compare.for_node(node, expected, list(stray_processes.check(subject)))
    if findings:
        health.logged(health.log_lines(findings))
    if findings and declared.health == "drain" and "gpu-stray-process" not in expected.report_only:
        # Before the prolog fails: Slurm keeps this reason, so the health check can resume the node.
        health.logged(health.act(node, findings, expected).log)
        raise Refused(*findings)


def _run_the_sites(pattern: str) -> None:
    """As Slurm would: each file that matches, the last name first, until one fails."""
    for program in sorted(glob.glob(pattern), reverse=True) or [pattern]:
        if status := subprocess.call([program]):
            message = f"{program} ended with status {status}"
            raise Refused.of("command-failed", message, "fix the site's prolog")


def before_a_job() -> Json:
    for pattern in own_prologs():  # first, as it may be what ends such processes
        _run_the_sites(pattern)
    try:
        declared = for_this_host()
    except Refused:  # a dynamic node, of which nothing is declared
        return {}
    if declared.expected.strays and os.environ.get("SLURM_JOB_GPUS"):
        _refuse_strays(declared)
    return {}
