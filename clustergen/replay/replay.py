"""`replay`: gets the past jobs, runs them under both models, and compares the runs."""

import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, Place, Refused, counted, warning
from clustergen.fleet.controller import ask_any
from clustergen.host.slurm import past_jobs
from clustergen.host.slurm.job_records import Period
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.replay import sandbox, scene, trace
from clustergen.replay.comparison import Comparison, compare
from clustergen.textfile import read_pieces

_LARGEST_FILE = 2**30
_SACCT_SECONDS = 3600


class Past(NamedTuple):
    window: scene.Window
    gaps: Mapping[trace.Gap, int]


class Result(NamedTuple):
    cluster: str
    release: str  # of the slurmctld that ran
    comparison: Comparison
    gaps: Mapping[trace.Gap, int]
    findings: list[Finding]


def _past(jobs: trace.Trace, since: str | None, place: Place | None) -> Past:
    start = trace.moment_in(since) if since else None
    if window := scene.window_of(jobs.jobs, start):
        return Past(window, jobs.counted_gaps(start or 0))
    message = f"no job {f'that was submitted since {since} ' if since else ''}has run"
    raise Refused.of("no-jobs", message, "choose a longer time", place)


def past_in(file: Path, period: Period | None) -> Past:
    pieces = read_pieces(file, _LARGEST_FILE, "save a shorter time, and with --allocations")
    lines = (line for piece in pieces for line in piece.removesuffix("\n").split("\n") if piece)
    return _past(
        trace.read(lines, str(file)), period and past_jobs.start_of(period), Place(str(file))
    )


def past_of(old: Site, new: Site, period: Period) -> Past:
    if not new.config.has_database:
        message = "the cluster keeps no accounting, so it has no past jobs"
        raise Refused.of("no-jobs", message, "give saved output of sacct with --jobs")
    before = max(map(scene.seconds_of_past, (old, new)))
    _, answer = ask_any(new.cluster, call(past_jobs.read, period, before), _SACCT_SECONDS)
    return _past(trace.read(answer.text.split("\n"), "sacct"), answer.start, None)


def _caveats(old: Site, new: Site, release: str, comparison: Comparison) -> Iterator[Finding]:
    if others := sorted({old.config.release, new.config.release} - {release}):
        message = f"the jobs ran through Slurm {release}, and not through {' and '.join(others)}"
        fix = "compare the old model's waits with the real ones, which shows how much that matters"
        yield warning("other-release", message, fix)
    if parts := list(dict.fromkeys((*scene.left_out_of(old), *scene.left_out_of(new)))):
        message = f"the replay leaves out these parts of the model: {', '.join(parts)}"
        yield warning("not-replayed", message, "allow for them when you read the waits")
    if refused := comparison.old.refused:
        count = counted(sum(len(one.jobs) for one in refused), "job")
        message = (
            f"the old model refuses {count} that really ran, most for this: {refused[0].cause}"
        )
        yield warning("not-replayed", message, "give --from the model that the jobs ran under")


def replay(
    old: Site,
    new: Site,
    past: Past,
    runs: int,
    root: Path,
    progress: Callable[[int, int], None],
) -> Result:
    release = sandbox.release_in(root)
    requests = [scene.request_for(site, past.window, release) for site in (old, new)]
    each = [functools.partial(scene.perturbed, one, run) for run in range(runs) for one in requests]
    outcomes = sandbox.run_all(root, each, progress)
    gpus = scene.gpus_of(old.config), scene.gpus_of(new.config)
    comparison = compare(past.window, outcomes[0::2], outcomes[1::2], gpus)
    if all(fate.refusal for fate in outcomes[0].fates):
        message = (
            f"the old model refuses every job, most for this: {comparison.old.refused[0].cause}"
        )
        raise Refused.of("no-jobs", message, "give --from the model that the jobs ran under")
    findings = list(_caveats(old, new, release, comparison))
    return Result(new.cluster.name, release, comparison, past.gaps, findings)
