"""Carries a routine change out without Ansible, which takes several times as long for each host.

A change is routine if it only writes Slurm's files, has slurmctld read them, and changes accounts.
site.yml still gives the order, and each step calls the function that its module would.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.deploy.admin import Admin
from clustergen.deploy.events import Play, Task
from clustergen.deploy.record import Record, Run
from clustergen.findings import Finding, Json
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.fleet.survey import probes_in
from clustergen.host.slurm.daemons import KEEP, RECONFIGURE, RESTART
from clustergen.planning.plan import Plan
from clustergen.rendering import collection
from clustergen.rendering.desired import Desired
from clustergen.rendering.folder import due_plays
from clustergen.rendering.inventory import Orders
from clustergen.rendering.roles.base import config_texts

_SECONDS = 300
_CONTROLLER_SECONDS = 2 * 3600  # for a large load of accounts


class _Arguments:
    """For each step, its arguments on one host: what the roles make of the inventory."""

    def __init__(self, desired: Desired, orders: Orders) -> None:
        self.desired, self.variables = desired, orders.variables
        self.due = {name: set(hosts) for name, hosts in orders.due.items()}
        self.services = set(desired.groups["slurm_services"])
        self.confs, self.others = config_texts(desired.installed_files, desired.files)

    def _files(self, host: str) -> dict[str, str]:
        fetches = self.desired.site.cluster.slurm.configless and host not in self.services
        return self.others if fetches else self.others | self.confs

    def remember(self, host: str) -> Json:
        return {}

    def write(self, host: str) -> Json:
        contents = self._files(host)
        absent = [path for path in self.confs if path not in contents]
        hosts = self.desired.files["hosts"].rstrip()
        return {"contents": contents, "absent": absent, "hosts": hosts}

    def commit(self, host: str) -> Json:
        return {
            "digest": self.desired.digests["slurm_config"],
            "paths": list(self._files(host)),
            "reloaded": self.desired.stamp if host in self.due["reloaded"] else None,
        }

    def accounts(self, host: str, early: bool = False) -> Json:
        return {
            "declared": self.desired.files["accounts.json"],
            "early": early,
            "prune": self.variables["slurm_accounts_prune"],
            "planned": self.variables["__slurm_accounts_planned"],
            "new_database": self.variables["__slurm_accounts_new_database"],
            "remove_former": self.variables["__slurm_accounts_remove_former"],
            "reset": self.variables["__slurm_accounts_reset"],
            "accept_job_loss": self.variables["clustergen_accept_job_loss"],
        }

    def early_accounts(self, host: str) -> Json:
        return self.accounts(host, early=True)

    def controller(self, host: str) -> Json:
        role = self.desired.roles["slurmctld"]
        reads = role.untracked["slurmctld_reads"]
        assert isinstance(reads, list)
        allowed = RECONFIGURE if self.variables["__slurmctld_reconfigure"] else KEEP
        return {
            "paths": [*(template.path for template in role.templates), *reads],
            "allowed": RESTART if host in self.due["slurmctld_restart"] else allowed,
            "primary": host == self.desired.primary,
            "state_dir": role.untracked["slurmctld_state_dir"],
            "forced": self.variables["__slurmctld_forced"],
            "keeps_state": self.variables["__slurmctld_keeps_state"],
            "declared_states": self.variables["__slurmctld_declared_states"],
            "risks": self.variables["__slurmctld_risks"],
        }

    def nodes(self, host: str) -> Json:
        return {
            "awaited": self.variables["__slurmctld_awaited"],
            "failed": [],
            "down": self.variables["__slurmctld_down"],
            "resume": False,
        }


class Step(NamedTuple):
    name: str  # on the host
    task: str  # the name of the task that it stands for
    arguments: Callable[[_Arguments, str], Json]
    seconds: int = _CONTROLLER_SECONDS


_ACCOUNTS = "Create and change the QOS, accounts and users"
STEPS = {
    "Prepare to undo the change": Step(
        "remember",
        "Remember slurmdbd.conf, MariaDB's settings and the daemons' units",
        _Arguments.remember,
        _SECONDS,
    ),
    "Write Slurm's files": Step(
        "write", "Write Slurm's files and the hosts' addresses", _Arguments.write, _SECONDS
    ),
    "Create the QOS and accounts": Step("accounts", _ACCOUNTS, _Arguments.early_accounts),
    "Start slurmctld": Step(
        "controller",
        "Have slurmctld run on the current files, and wait for its answer",
        _Arguments.controller,
    ),
    "Keep the new files": Step(
        "commit",
        "Keep the new files, and leave a receipt for `clustergen plan`",
        _Arguments.commit,
        _SECONDS,
    ),
    "Complete the accounts": Step("accounts", _ACCOUNTS, _Arguments.accounts),
    "Wait for the nodes": Step(
        "nodes",
        "Drain the nodes that are marked down, and wait for the others to register",
        _Arguments.nodes,
    ),
}


def plays_of(plan: Plan, orders: Orders) -> list[Json] | None:
    """The plays of site.yml that are due, or None if the change is not routine.

    A host is in `plan.checked` if a role has more to do there than a daemon's reload.
    """
    plays = [p for p in due_plays(collection.playbooks()["site.yml"], orders) if "hosts" in p]
    return plays if not plan.checked and all(play["name"] in STEPS for play in plays) else None


def _task(play: Play, step: Step, host: str, outcome: Reply | Finding) -> Task:
    if isinstance(outcome, Finding):
        return Task(play, step.task, host, "failed", findings=[outcome.to_json()])
    data = outcome.data
    status = "failed" if "changed" not in data else "changed" if data["changed"] else "ok"
    return Task(play, step.task, host, status, findings=data.get("findings", ()))


def _batches(
    plays: Sequence[Json], orders: Orders, primary: str, failed: set[str]
) -> Iterator[tuple[Play, bool]]:
    """Each with whether a failure in it ends the run. As in Ansible, a failed host is left out."""
    for play in plays:
        due = sorted(orders.due[play["hosts"].removeprefix("due_")], key=lambda h: h != primary)
        hosts = [host for host in due if host not in failed]
        for batch in ([host] for host in hosts) if play.get("serial") else filter(None, [hosts]):
            yield Play(play["name"], play.get("tags", ()), batch), "any_errors_fatal" in play


def run_plays(
    desired: Desired,
    orders: Orders,
    plays: Sequence[Json],
    probes: Mapping[str, Json],
    admin: Admin,
) -> Run:
    """The hosts in `probes` answer those requests of `validate` along with their last step."""
    connection, arguments = Connection.to(desired.site.cluster), _Arguments(desired, orders)
    record, failed, probed = Record(admin), set[str](), dict[str, Reply]()
    try:
        for play, is_fatal in _batches(plays, orders, desired.primary, failed):
            step = STEPS[play.name]
            record.task_begins(play, step.task)
            requests = {
                host: {
                    "step": step.name,
                    "arguments": step.arguments(arguments, host),
                    "probe": probes.get(host) if step.name == "commit" else None,
                }
                for host in play.hosts
            }
            outcomes = ask(connection, "step", requests, step.seconds, admin.hosts_done, True)
            tasks = [_task(play, step, host, outcome) for host, outcome in outcomes.items()]
            for task in tasks:
                record.task_ends(task)
            probed |= probes_in(outcomes)
            failed.update(task.host for task in tasks if task.status == "failed")
            if is_fatal and failed.intersection(play.hosts):
                break
    finally:
        admin.playbook_ends()
    return record.summed_up()._replace(probes=probed)
