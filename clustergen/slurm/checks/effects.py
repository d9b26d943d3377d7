"""What an error means for the daemons: one stops, or all run and do other than was meant."""

from clustergen.findings import Cause, Finding

STOPS = ", and Slurm stops on it"
RUNS = "; Slurm still runs"

# Errors that are raised on purpose: Slurm logs them, corrects them, or drains a node.
SURVIVABLE = {
    "billing-ambiguous", "conflicting-keys", "cpu-layout", "database-password", "default-account",
    "default-over-limit", "duplicate-address", "gpu-cores-reserve", "gpu-sharing", "gres-cores",
    "gres-count", "gres-links", "gres-not-in-types", "gres-type-numeric", "limits-not-enforced",
    "loopback-address", "needs-accounting", "needs-file", "needs-shared-state", "no-partitions",
    "relative-path", "reserve-too-large", "two-default-partitions", "typed-limit-bypassed",
    "unknown-gpu-type", "unknown-option", "unknown-partition",
}  # fmt: skip


def fatal(finding: Finding) -> Finding:
    """For an error with one of those codes, whose message says by itself that a daemon stops."""
    return finding._replace(cause=Cause.SLURM_STOPS)


def with_effect(finding: Finding, stops: bool | None) -> Finding:
    """Ends the message with what Slurm does, where that is known."""
    if stops is None:
        return finding
    words, cause = (STOPS, Cause.SLURM_STOPS) if stops else (RUNS, Cause.SLURM_RUNS_ON)
    return finding._replace(message=finding.message + words, cause=cause)


def stops_slurm(finding: Finding) -> bool:
    """Where one code covers both kinds, the finding's cause says which it is."""
    return finding.cause is Cause.SLURM_STOPS if finding.cause else finding.code not in SURVIVABLE
