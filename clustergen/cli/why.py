import functools
from pathlib import Path
from typing import Annotated

import typer

from clustergen.cli.options import AsJson, ClusterOption
from clustergen.cli.results import finish


def why(
    subject: Annotated[
        str, typer.Argument(metavar="JOB|USER|ACCOUNT", help="A job's id, or a name.")
    ],
    cluster: ClusterOption = Path(),
    as_json: AsJson = False,
) -> None:
    """Say why a job waits and what would start it, or where a user or an account stands.

    Example: clustergen why 4711
    """
    from clustergen.findings import BadUsage, Refused
    from clustergen.fleet.controller import ask_any
    from clustergen.host.why import answer, output
    from clustergen.host.wire import call
    from clustergen.model.loader import open_site
    from clustergen.reports.places import place_of

    site = open_site(cluster)
    try:
        _, found = ask_any(site.cluster, call(answer.ask_slurm, subject))
    except Refused as refusal:
        mistakes = [f for f in refusal.findings if f.code in ("unknown-job", "unknown-name")]
        raise (BadUsage(mistakes[0]._replace(nodes=())) if mistakes else refusal) from None
    place = functools.partial(place_of, site)
    if as_json:
        finish([], True, "", **output.as_data(found, place))
    print(output.as_text(found, place))
