from pathlib import Path

from clustergen.cli.options import AsJson, ClusterOrConf, SlurmVersion
from clustergen.cli.results import finish
from clustergen.findings import Refused


def guide(
    cluster: ClusterOrConf = Path(), slurm_version: SlurmVersion = None, as_json: AsJson = False
) -> None:
    """Print a guide to this cluster for its users, in Markdown.

    Example: clustergen guide sites/ml > using-ml.md
    """
    from clustergen.importer.handwritten import open_either
    from clustergen.reports import guide as page
    from clustergen.slurm.checks.hostlists import mistyped_hostlists

    site = open_either(cluster, slurm_version)
    mistyped = set(mistyped_hostlists(site.config))
    if unread := [f for f in site.findings if f.code == "slurm-syntax" or f in mistyped]:
        raise Refused(*unread)  # the page would silently lack what stands on those lines
    text = page.guide(site)
    finish([], as_json, text.rstrip("\n"), guide=text)
