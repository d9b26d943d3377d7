"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clustergen.findings import BadUsage

SYSTEM_NAMES = "debian-12, debian-13, debian-testing, ubuntu-22.04, ubuntu-24.04 or el-9."


def flag(name: str, about: str) -> Any:
    return typer.Option(name, help=about)


def option(metavar: str, about: str, *names: str, **rules: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=about, **rules)


ClusterPath = Annotated[
    Path, typer.Argument(metavar="[CLUSTER]", readable=False, help="A cluster.yaml, or its folder.")
]
ClusterOption = Annotated[Path, option("CLUSTER", "A cluster.yaml, or its folder.", readable=False)]
ClusterOrConf = Annotated[
    Path,
    typer.Argument(
        metavar="[CLUSTER]", readable=False, help="A cluster.yaml or a slurm.conf, or its folder."
    ),
]
SlurmVersion = Annotated[
    str | None,
    option(
        "RELEASE",
        "The Slurm release that a slurm.conf is for. Default: 24.11, "
        "unless its keys fit another release better.",
    ),
]
SshConfig = Annotated[
    Path | None, option("FILE", "With a slurm.conf, use this ssh_config in place of ~/.ssh/config.")
]
AsJson = Annotated[bool, flag("--json", "Print the result as one JSON object.")]
Timeout = Annotated[
    float,
    option(
        "SECONDS", "How long to wait for the NVIDIA driver (NVML) on each node.", min=0.1, max=3600
    ),
]
Nodes = Annotated[
    str | None,
    option(
        "HOSTLIST", "Change only these hosts or node groups. The others still get Slurm's files."
    ),
]
Only = Annotated[
    str | None,
    option(
        "PARTS",
        "Change only these parts: base, driver, database, slurm, accounts, users, "
        "upkeep or monitoring.",
    ),
]
Prune = Annotated[
    bool, flag("--prune", "Also remove the accounts, users and QOS that the model has never named.")
]
Yes = Annotated[
    bool,
    typer.Option(
        "--yes", "-y", help="Skip the prompt. This accepts no loss of jobs, access or records."
    ),
]
Drain = Annotated[
    bool,
    flag("--drain", "Drain the affected nodes, and wait for the jobs that the change would end."),
]
Deadline = Annotated[str | None, option("TIME", "How long --drain waits for jobs. Default: 1h.")]
AcceptJobLoss = Annotated[
    bool,
    flag(
        "--accept-job-loss",
        "Make the change even if it ends jobs, or pending jobs can then never start. "
        "With --drain, wait until the deadline first.",
    ),
]
AcceptAccessLoss = Annotated[
    bool,
    flag(
        "--accept-access-loss",
        "Make the change even if users lose access, or a reservation is deleted.",
    ),
]
AcceptRecordLoss = Annotated[
    bool,
    flag(
        "--accept-record-loss",
        "Make the change even if accounting loses records. The database is backed up first.",
    ),
]
AcceptUndo = Annotated[
    bool,
    flag(
        "--accept-undo",
        "Apply this cluster.yaml even if it undoes a change that another admin has applied.",
    ),
]
Reboot = Annotated[
    bool, flag("--reboot", "Reboot a node if its new NVIDIA driver needs a reboot to load.")
]


def seconds_of(option: str, text: str) -> float:
    from clustergen.model.values import Duration, Mistake

    try:
        seconds = Duration.parse(text)
    except Mistake as mistake:
        raise BadUsage.of("bad-usage", f"{option} {mistake.problem}", mistake.fix) from None
    return float("inf") if seconds < 0 else seconds
