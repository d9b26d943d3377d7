"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from clustergen.findings import BadUsage, error

SYSTEM_NAMES = "debian-12, debian-13, debian-testing, ubuntu-22.04, ubuntu-24.04 or el-9."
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
SshConfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="For a slurm.conf, in place of your own.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Timeout = Annotated[
    float, typer.Option(min=0.1, max=3600, metavar="SECONDS", help="How long NVML may take.")
]
Nodes = Annotated[
    str | None,
    typer.Option(
        metavar="HOSTLIST",
        help="Only these hosts or groups. Others get Slurm's files, and nothing else.",
    ),
]
Only = Annotated[
    str | None,
    typer.Option(
        metavar="PARTS",
        help="Any of base, driver, database, slurm, accounts, users, upkeep, monitoring.",
    ),
]
Prune = Annotated[
    bool,
    typer.Option(
        "--prune", help="Remove the accounts, users and QOS that the model does not name."
    ),
]
Yes = Annotated[
    bool,
    typer.Option(
        "--yes", "-y", help="Skip the prompt. A change that would end jobs is still refused."
    ),
]
Drain = Annotated[bool, typer.Option("--drain", help="Drain, and wait for the jobs at risk.")]
Deadline = Annotated[
    str | None, typer.Option(metavar="TIME", help="How long to wait for them. Default: 1h.")
]
AcceptJobLoss = Annotated[
    bool,
    typer.Option("--accept-job-loss", help="Go on though jobs die; with --drain, at the deadline."),
]
AcceptAccessLoss = Annotated[
    bool,
    typer.Option(
        "--accept-access-loss", help="Go on though users lose access, or a reservation is deleted."
    ),
]
Reboot = Annotated[
    bool, typer.Option("--reboot", help="Reboot a node whose new driver does not load without.")
]


def seconds_of(option: str, text: str) -> float:
    from clustergen.model.values import Duration, Mistake

    try:
        seconds = Duration.parse(text)
    except Mistake as mistake:
        raise BadUsage(error("bad-usage", f"{option} {mistake.problem}", mistake.fix)) from None
    return float("inf") if seconds < 0 else seconds
