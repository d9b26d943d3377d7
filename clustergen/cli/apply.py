import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clustergen import hostlist
from clustergen.cli.options import AsJson, ClusterPath
from clustergen.cli.report import counted, finish, say
from clustergen.findings import BadUsage, error, has_errors

if TYPE_CHECKING:
    from clustergen.deploy.playbook import Step


class _Narrator:
    """One line a play, and one for each task that changed something, with its hosts."""

    def __init__(self) -> None:
        self.play, self.task = "", ""
        self.hosts: dict[str, list[str]] = {}

    def __enter__(self) -> "_Narrator":
        return self

    def __exit__(self, *problem: object) -> None:
        self._flush()

    def _flush(self) -> None:
        for status, hosts in self.hosts.items():
            say(f"  {self.task}: {status} on {hostlist.fold(sorted(hosts, key=hostlist.natural))}")
        self.hosts = {}

    def step(self, step: "Step") -> None:
        if (step.play, step.task) != (self.play, self.task):
            self._flush()
        if step.play != self.play:
            say(step.play)
        self.play, self.task = step.play, step.task
        if step.status != "ok":
            self.hosts.setdefault(step.status, []).append(step.host)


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
    from clustergen.model.loader import open_site

    site = open_site(cluster)
    if not yes:
        if not sys.stdin.isatty():
            raise BadUsage(error("bad-usage", "there is no terminal to ask on", "pass --yes"))
        hosts = hostlist.fold(site.cluster.all_hosts)
        typer.confirm(f"Bring {hosts} to the model of {site.cluster.name}?", abort=True, err=True)
    with _Narrator() as narrator:
        run = work.apply(site, accept_job_loss, narrator.step)
    changes = [{"host": step.host, "task": step.task} for step in run.changes]
    summary = f"{counted(len(changes), 'change')}"
    summary += "" if has_errors(run.findings) else f"; {site.cluster.name} is up and validated"
    finish([*site.findings, *run.findings], as_json, summary, changes=changes)
