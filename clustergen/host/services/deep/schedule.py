"""The run that a timer starts. `status` shows its outcome, and the journal has its findings."""

from __future__ import annotations

import json
import time
from pathlib import Path

from clustergen.findings import Finding, Json
from clustergen.host.core.state import write_json
from clustergen.host.services import health
from clustergen.host.services.deep.runner import run_tests
from clustergen.host.slurm.node_states import LAST_DEEP_RUN
from clustergen.host.spec import deep_plan


def run_as_scheduled() -> Json:
    reply = run_tests(json.loads(Path(deep_plan.PATH).read_text()))
    write_json(LAST_DEEP_RUN, {**reply, "ended": time.strftime("%Y-%m-%dT%H:%M:%S")})
    findings = map(Finding.from_json, reply["findings"])
    return health.logged([str(finding).partition("\n")[0] for finding in findings])
