"""Prints each speed target as a row of docs/performance.md. The lab's parts need root."""

import sys
import tempfile
from pathlib import Path

from benchmarks import at_scale, first_apply, gpu_use, history, in_the_lab, offline, replay, why
from clustergen.lab import requirements

OFFLINE = {"render": offline.render, "import": offline.import_, "inputs": offline.large_inputs}
IN_THE_LAB = {
    "validate": in_the_lab.validate,
    "health": in_the_lab.health_check,
    "apply": in_the_lab.apply,
    "first": first_apply.five_hosts,
    "growth": first_apply.growth,
    "hosts": at_scale.hosts,
    "thousand": at_scale.thousand,
    "report": gpu_use.report,
    "why": why.long_queue,
    "history": history.long_history,
    "replay": replay.philly_week,
}
PARTS = OFFLINE | IN_THE_LAB

if set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"usage: scripts/benchmark [{' | '.join(PARTS)}]...")
print("| What | Measured | Baseline | Measured | Ratio | Target | |\n|---|---|---|---|---|---|---|")
for name in sys.argv[1:] or PARTS:
    if name in IN_THE_LAB and (lacking := requirements.missing()):
        print(f"{name} is skipped: {lacking[0].message}", file=sys.stderr)
        continue
    with tempfile.TemporaryDirectory() as folder:
        PARTS[name](Path(folder))
