import enum
from pathlib import Path
from typing import Annotated

import typer

from clustergen.cli.apply import carry_out
from clustergen.cli.options import AsJson, ClusterPath, Yes

_Key = enum.StrEnum("_Key", "munge slurm jwt")


def rotate_key(
    key: Annotated[_Key, typer.Argument(metavar="KEY", help="munge, slurm or jwt.")],
    cluster: ClusterPath = Path(),
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Replace the munge key, slurm.key or the JWT key on every host. Jobs keep running.

    If it is interrupted, `apply` finishes it.

    Example: clustergen rotate-key munge sites/ml
    """
    from clustergen.cli.apply_progress import Terminal
    from clustergen.deploy.key_rotation import replace_on_the_controller
    from clustergen.model.loader import open_site
    from clustergen.planning.consent import Consent
    from clustergen.planning.plan import Options

    site = open_site(cluster)
    replace_on_the_controller(site, key.value, Terminal(site.cluster, yes))
    carry_out(site, Options(), Consent(), True, as_json, f" on the new {key.value} key")
