"""One run of a replay of Philly's week, from the corpus that CLUSTERGEN_CORPUS names."""

import os
import sys
from pathlib import Path

from benchmarks.timing import row, with_children
from clustergen.replay import sandbox
from tests.support.past_jobs import philly

WEEK = 7 * 86400
ONE_RUN = """
import sys
from pathlib import Path
from clustergen.model.loader import open_site
from clustergen.replay import replay, sandbox, scene
model, jobs = map(Path, sys.argv[1:])
root, window = sandbox.root(print), replay.past_in(jobs, None).window
request = scene.request_for(open_site(model), window, sandbox.release_in(root))
(outcome,) = sandbox.run_all(root, [lambda: request], lambda done, total: None)
assert not any(fate.refusal for fate in outcome.fates)
"""


def philly_week(folder):
    if not (corpus := os.environ.get("CLUSTERGEN_CORPUS")):
        print("replay is skipped: CLUSTERGEN_CORPUS names no folder", file=sys.stderr)
        return
    sandbox.root(print)
    for jobs, every, gpus, factor in (
        ("every fourth job", 4, 72, 4000),
        ("all jobs", 1, 320, 1000),
    ):
        cost = with_children(
            sys.executable, "-c", ONE_RUN, *philly(Path(corpus), folder, every, gpus)
        )
        what = f"one run of `replay`: {jobs} of a week on {gpus} GPUs"
        row(what, cost.seconds, f"a week divided by {factor:,}", WEEK / factor, 1)
        row("its memory", cost.megabytes, "the limit", 500, 1, "MB")
