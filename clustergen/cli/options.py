"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ClusterPath = Annotated[
    Path, typer.Argument(metavar="[CLUSTER]", readable=False, help="A cluster.yaml, or its folder.")
]
ClusterOrConf = Annotated[
    Path,
    typer.Argument(
        metavar="[CLUSTER]", readable=False, help="A cluster.yaml or a slurm.conf, or its folder."
    ),
]
SlurmVersion = Annotated[
    str | None,
    typer.Option(
        metavar="RELEASE",
        help="For a slurm.conf. Default: 24.11, unless its keys suit another better.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Timeout = Annotated[
    float, typer.Option(min=0.1, max=3600, metavar="SECONDS", help="How long NVML may take.")
]
