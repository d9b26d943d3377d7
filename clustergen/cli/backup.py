from pathlib import Path
from typing import Annotated

from clustergen.cli.options import AsJson, ClusterPath, option
from clustergen.cli.results import finish
from clustergen.findings import counted


def backup(
    cluster: ClusterPath = Path(),
    output: Annotated[
        Path | None,
        option("DIR", "Also copy the backup into this folder of this machine.", "--output", "-o"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Back up the accounting database and slurmctld's state now. Jobs keep running.

    Example: clustergen backup sites/ml -o ~/slurm-backups
    """
    from clustergen.deploy.backup import back_up
    from clustergen.model.loader import open_site

    made, findings = back_up(open_site(cluster), output)
    for one in made if not as_json else ():
        print(f"{one.host}:{one.path}" + (f" -> {one.fetched}" if one.fetched else ""))
    finish(findings, as_json, counted(len(made), "backup"), backups=[m._asdict() for m in made])
