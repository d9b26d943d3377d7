import sys
from pathlib import Path
from typing import Annotated

import typer

from clustergen import hostlist
from clustergen.cli.options import AsJson, ClusterPath
from clustergen.cli.report import counted, finish, say
from clustergen.findings import BadUsage, error, has_errors


def apply(
    cluster: ClusterPath = Path(),
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    accept_job_loss: Annotated[
        bool, typer.Option("--accept-job-loss", help="Change Slurm's files even under jobs.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Bring the hosts to the model over SSH, then validate them.

    Example: clustergen apply sites/ml --yes
    """
    from clustergen.deploy import apply as work
    from clustergen.deploy.playbook import Step
    from clustergen.model.loader import open_site

    site = open_site(cluster)
    if not yes:
        if not sys.stdin.isatty():
            raise BadUsage(error("bad-usage", "there is no terminal to ask on", "pass --yes"))
        hosts = hostlist.fold(site.cluster.all_hosts)
        typer.confirm(f"Bring {hosts} to the model of {site.cluster.name}?", abort=True, err=True)
    plays: set[str] = set()

    def show(step: Step) -> None:
        if step.play not in plays:
            plays.add(step.play)
            say(step.play)
        if step.status != "ok":
            say(f"  {step.host}: {step.status}: {step.task}")

    run = work.apply(site, accept_job_loss, show)
    changes = [{"host": step.host, "task": step.task} for step in run.changes]
    summary = f"{counted(len(changes), 'change')}"
    summary += "" if has_errors(run.findings) else f"; {site.cluster.name} is up and validated"
    finish([*site.findings, *run.findings], as_json, summary, changes=changes)
