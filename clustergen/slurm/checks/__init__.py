"""Slurm's rules, checked on a SlurmConfig. A check is a function that yields findings."""

from collections.abc import Iterator

from clustergen.findings import Cause, Finding, Severity, warning
from clustergen.slurm.checks import (
    gres,
    gres_lines,
    nodes,
    partitions,
    power,
    rules,
    scheduling,
    topology,
    values,
)
from clustergen.slurm.checks.effects import RUNS, STOPS
from clustergen.slurm.checks.effects import stops_slurm as stops_slurm
from clustergen.slurm.config import SlurmConfig
from clustergen.slurm.keys import RELEASES


def _for_a_newer_release(config: SlurmConfig, findings: list[Finding]) -> Iterator[Finding]:
    """A key or an option that we do not know may be new, and must not keep a site waiting."""
    message = f"Slurm {config.release} is newer than {RELEASES[-1]}, whose rules were used for it"
    fix = "read its release notes for settings that it has removed or changed"
    yield warning("newer-release", message, fix, config.place)
    for finding in findings:
        if finding.code in ("unknown-key", "unknown-option"):
            known = finding.message.removesuffix(STOPS).removesuffix(RUNS)
            known = known.replace(f" in Slurm {config.release}", "")
            finding = finding._replace(
                severity=Severity.WARNING, message=f"up to Slurm {RELEASES[-1]}, {known}"
            )
        yield finding


def check_config(config: SlurmConfig) -> Iterator[Finding]:
    modules = (values, rules, nodes, gres, gres_lines, partitions, scheduling, power, topology)
    findings = [found for module in modules for check in module.CHECKS for found in check(config)]
    if config.release > RELEASES[-1]:
        findings = list(_for_a_newer_release(config, findings))
    # A general check may say that Slurm runs with a value on which a rule knows that it stops.
    fatal = {(f.code, f.place) for f in findings if f.cause is Cause.SLURM_STOPS}
    yield from (
        f for f in findings if not (f.cause is Cause.SLURM_RUNS_ON and (f.code, f.place) in fatal)
    )
