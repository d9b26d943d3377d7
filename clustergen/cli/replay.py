import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from clustergen.cli.options import AsJson, ClusterPath, option
from clustergen.cli.report import period_of
from clustergen.cli.results import finish, progress_bar, say


def _by_tenths() -> Callable[[int, int], None]:
    """Progress for a log, where no bar can be drawn."""
    said = {0, 10}

    def note(done: int, total: int) -> None:
        if (tenths := 10 * done // total) not in said:
            said.add(tenths)
            say(f"replaying: {10 * tenths}%")

    return note


def replay(
    old: Annotated[Path, option("OLD", "The cluster.yaml that the jobs ran under.", "--from")],
    cluster: ClusterPath = Path(),
    since: Annotated[
        str | None,
        option("TIME", "Replay from then: 7d, or 2026-11-01. Default: 30d, or all of --jobs."),
    ] = None,
    jobs: Annotated[
        Path | None,
        option("FILE", "Take the jobs from saved `sacct -P` output, and contact no host."),
    ] = None,
    runs: Annotated[int, option("N", "How often to run each model.", min=1, max=100)] = 5,
    html: Annotated[Path | None, option("FILE", "Also write a page with plots.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run past jobs through a real slurmctld under an old and a new model, and compare the waits.

    Example: clustergen replay --from old.yaml --since 7d --html replay.html
    """
    from clustergen.model.loader import open_site
    from clustergen.rendering.saving import save
    from clustergen.replay import output, sandbox
    from clustergen.replay import replay as replaying

    period = period_of(since or "30d", None, None)
    before, after = open_site(old), open_site(cluster)
    if jobs:
        past = replaying.past_in(jobs, period if since else None)
    else:
        past = replaying.past_of(before, after, period)
    root = sandbox.root(say)
    with progress_bar("replaying") as bar:
        result = replaying.replay(before, after, past, runs, root, bar or _by_tenths())
    try:
        if as_json:
            finish(result.findings, True, "", **output.as_json(result))
        print("\n".join(itertools.chain(output.as_text(result), map(str, result.findings))))
    finally:  # after the result is out, so that a path that cannot be written loses nothing
        if html:
            save(html, output.as_page(result).encode(errors="replace"))
