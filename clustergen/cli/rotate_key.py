import enum
from pathlib import Path
from typing import Annotated

import typer

from clustergen.cli.apply import carry_out, consent_of
from clustergen.cli.options import AcceptJobLoss, AsJson, ClusterPath, Deadline, Drain, Yes

_Key = enum.StrEnum("_Key", "munge slurm jwt")


def rotate_key(
    key: Annotated[_Key, typer.Argument(metavar="KEY", help="munge, slurm or jwt.")],
    cluster: ClusterPath = Path(),
    yes: Yes = False,
    drain: Drain = False,
    deadline: Deadline = None,
    accept_job_loss: AcceptJobLoss = False,
    as_json: AsJson = False,
) -> None:
    """Replace the munge key, slurm.key or the JWT key on every host. Jobs keep running.

    If it is interrupted, `apply` finishes it.

    Example: clustergen rotate-key munge sites/ml
    """
    from clustergen.model.loader import open_site
    from clustergen.planning.plan import Options

    consent, options = (
        consent_of(accept_job_loss, False, drain, deadline),
        Options(rotated_key=key.value),
    )
    carry_out(open_site(cluster), options, consent, yes, as_json, f" on the new {key} key")
