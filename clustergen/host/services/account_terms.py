"""Whether the timer of the budgets and last days does its work."""

import time
from collections.abc import Iterator

from clustergen.findings import Finding, warning
from clustergen.host.core.state import read_json
from clustergen.host.slurm import scontrol, terms

_MISSED_RUNS = 6


def health(seconds_between_runs: int) -> Iterator[Finding]:
    age = time.time() - (read_json(terms.LAST_RUN) or time.time())
    if age > _MISSED_RUNS * seconds_between_runs and scontrol.is_in_charge():
        message = (
            f"the budgets and last days were last brought up to date {age // 60:.0f} minutes ago"
        )
        yield warning(
            "terms-not-kept", message, "see `journalctl -u clustergen-terms` on this host"
        )
