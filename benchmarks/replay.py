"""One run of a replay of Philly's week, from the corpus that CLUSTERGEN_CORPUS names."""

import os
import sys
from pathlib import Path

from benchmarks.timing import row, with_children
from clustergen.replay import sandbox
from tests.support.past_jobs import philly

ONE_RUN = """
import sys
from pathlib import Path
from clustergen.model.loader import open_site
from clustergen.replay import replay, sandbox, scene
model, jobs, played = map(Path, sys.argv[1:])
root, window = sandbox.root(print), replay.past_in(jobs, None).window
request = scene.request_for(open_site(model), window, sandbox.release_in(root))
(outcome,) = sandbox.run_all(root, [lambda: request], lambda done, total: None)
assert not any(fate.refusal for fate in outcome.fates)
played.write_text(str(outcome.ended - window.start))
"""


def philly_week(folder):
    if not (corpus := os.environ.get("CLUSTERGEN_CORPUS")):
        print("replay is skipped: CLUSTERGEN_CORPUS names no folder", file=sys.stderr)
        return
    sandbox.root(print)
    played, megabytes = folder / "played", []
    for limits, has_limits in (("limits of 7 days", False), ("limits of twice the length", True)):
        for jobs, every, gpus, factor in (
            ("every fourth job", 4, 72, 4000),
            ("all jobs", 1, 320, 1000),
        ):
            files = philly(Path(corpus), folder, every, gpus, has_limits)
            cost = with_children(sys.executable, "-c", ONE_RUN, *files, played)
            allowed = int(played.read_text()) / factor
            row(
                f"{jobs} on {gpus} GPUs, {limits}",
                cost.seconds,
                f"the time played / {factor:,}",
                allowed,
                1,
            )
            megabytes.append(cost.megabytes)
    row("the most memory of the four", max(megabytes), "the limit", 500, 1, "MB")
