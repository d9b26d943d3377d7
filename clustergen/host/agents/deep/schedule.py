"""The run that a timer starts. `status` shows its outcome, and the journal has its findings."""

import json
import time
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.agents import health
from clustergen.host.agents.deep.runner import run_tests
from clustergen.host.core.state import write_json
from clustergen.host.slurm.node_states import LAST_DEEP_RUN
from clustergen.host.spec import deep_plan


def run_as_scheduled() -> Json:
    run = run_tests(deep_plan.DeepPlan.from_json(json.loads(Path(deep_plan.PATH).read_text())))
    findings, ended = [one.to_json() for one in run.findings], time.strftime("%Y-%m-%dT%H:%M:%S")
    write_json(LAST_DEEP_RUN, {**run._asdict(), "findings": findings, "ended": ended})
    return health.logged([str(finding).partition("\n")[0] for finding in run.findings])
