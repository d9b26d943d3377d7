"""What `apply` shows while it runs: clean lines for a log, and on a terminal a progress bar too."""

import sys
from collections.abc import Iterable, Mapping, Sequence

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from clustergen import hostlist
from clustergen.cli.plan_text import described
from clustergen.cli.results import say
from clustergen.deploy.events import Play, Status, Task
from clustergen.findings import BadUsage, Finding, Refused, fold_nodes
from clustergen.model.cluster import Cluster
from clustergen.planning.plan import Plan


def group_of_each_host(cluster: Cluster) -> dict[str, str]:
    """In cluster.yaml's words. A host with several duties is shown with the first."""
    groups = {
        "controller": cluster.controllers.names,
        "database": [cluster.database_host] if cluster.database_host else [],
        "login": cluster.login.names if cluster.login else [],
        **{f"{name} nodes": cluster.hosts_of(name).names for name in cluster.nodes},
    }
    return {host: group for group, hosts in reversed(groups.items()) for host in hosts}


def _folded(hosts: Iterable[str]) -> str:
    return hostlist.fold(sorted(hosts, key=hostlist.natural))


def by_group(hosts: Iterable[str], group_of: Mapping[str, str]) -> str:
    groups: dict[str, list[str]] = {}
    for host in hosts:
        groups.setdefault(group_of.get(host, "former nodes"), []).append(host)
    return "; ".join(f"{group}: {_folded(members)}" for group, members in groups.items())


class Terminal:
    """A line for each play with its hosts, and one for each task that changed or failed."""

    def __init__(self, cluster: Cluster, yes: bool, of_the_model: Sequence[Finding] = ()) -> None:
        self.yes, self.shown, self.of_the_model = yes, False, of_the_model
        self.group_of = group_of_each_host(cluster)
        self.play, self.task, self.ended = "", "", 0
        self.hosts: dict[str, list[str]] = {}  # by the status of the current task
        columns = (BarColumn(20), MofNCompleteColumn(), "hosts", TimeElapsedColumn())
        self.bar = Progress(
            TextColumn("  {task.description}", markup=False),
            *columns,
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self.line = self.bar.add_task("")

    def approve(self, plan: Plan) -> bool:
        self.shown = True
        say(described(plan))
        for finding in fold_nodes([*self.of_the_model, *plan.silent, *plan.findings]):
            say(str(finding))
        if not self.yes and not sys.stdin.isatty():
            raise BadUsage.of(
                "bad-usage", "there is no terminal on which to ask for confirmation", "pass --yes"
            )
        if not self.yes and not typer.confirm("Apply this?", err=True):
            raise Refused.of("declined", "nothing was changed", "apply again when you are ready")
        return not self.yes

    def tell(self, text: str) -> None:
        say(text)

    def _sum_up_the_task(self) -> None:
        for status, hosts in self.hosts.items():
            say(f"  {self.task}: {status} on {_folded(hosts)}")
        self.hosts = {}

    def task_begins(self, play: Play, name: str) -> None:
        self._sum_up_the_task()
        if play.name != self.play:
            say(f"{play.name} ({by_group(play.hosts, self.group_of)})")
        self.play, self.task, self.ended = play.name, name, 0
        self.bar.reset(self.line, total=len(play.hosts), description=name)
        self.bar.start()

    def hosts_done(self, done: int, total: int) -> None:
        self.bar.update(self.line, completed=done)

    def task_ends(self, task: Task) -> None:
        self.ended += 1
        self.bar.update(self.line, completed=self.ended)
        if task.status != Status.OK:
            self.hosts.setdefault(task.status, []).append(task.host)

    def playbook_ends(self) -> None:
        if self.bar.live.is_started:
            self.bar.stop()
        self._sum_up_the_task()
        self.play = ""
