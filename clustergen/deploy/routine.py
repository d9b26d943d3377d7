"""Carries a routine change out without Ansible, which takes several times as long for each host.

A change is routine if it only writes Slurm's files, has slurmctld read them, and changes accounts.
site.yml still gives the order, and each step calls the function that its module would.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clustergen.deploy.admin import Admin
from clustergen.deploy.events import Play, Status, Task
from clustergen.deploy.playbook_inputs import Arguments
from clustergen.deploy.record import Record, Run
from clustergen.findings import Finding, Json
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.changes.routine_steps import Done, carry_out
from clustergen.host.probes.inspection import Report
from clustergen.host.slurm import accounts, config_files, controller, daemon_files
from clustergen.host.wire import Call, call
from clustergen.model.lowering.associations import associations_of
from clustergen.planning.plan import Plan
from clustergen.rendering import collection
from clustergen.rendering.desired import Desired
from clustergen.rendering.folder import due_plays
from clustergen.rendering.inventory import PlaybookInputs
from clustergen.rendering.roles.base import config_texts

_SECONDS = 300
_CONTROLLER_SECONDS = 2 * 3600  # for a large load of accounts
_StepCall = Call[Mapping[str, Any]]


class _Calls:
    """For each step, the call that the role's module would make on one host."""

    def __init__(self, desired: Desired, arguments: Arguments) -> None:
        self.desired, self.arguments = desired, arguments
        self.reloaded = set(arguments.due["reloaded"])
        self.configless = set(desired.groups["slurm_configless"])
        self.confs, self.others = config_texts(desired.installed_files, desired.files)

    def _files(self, host: str) -> dict[str, str]:
        return self.others if host in self.configless else self.others | self.confs

    def remember(self, host: str) -> _StepCall:
        return call(daemon_files.remember, dry_run=False)

    def write(self, host: str) -> _StepCall:
        contents, hosts = self._files(host), self.desired.files["hosts"].rstrip()
        absent = [path for path in self.confs if path not in contents]
        return call(config_files.write, contents, absent, hosts, dry_run=False)

    def commit(self, host: str) -> _StepCall:
        digest, paths = self.desired.digests["slurm_config"], list(self._files(host))
        stamp = self.desired.stamp if host in self.reloaded else None
        return call(config_files.commit, digest, paths, stamp, dry_run=False)

    def accounts(self, host: str, early: bool = False) -> _StepCall:
        declared, options = associations_of(self.desired.site.cluster), self.arguments.accounts
        job_loss = self.arguments.permissions.consent.job_loss
        return call(accounts.converge, declared, early, False, options, job_loss)

    def early_accounts(self, host: str) -> _StepCall:
        return self.accounts(host, early=True)

    def controller(self, host: str) -> _StepCall:
        role, arguments = self.desired.roles["slurmctld"], self.arguments
        paths = [*(template.path for template in role.templates), *self.desired.controller_reads]
        about = (host == self.desired.primary, str(role.untracked["slurmctld_state_dir"]))
        allowed = arguments.allowed[host]
        return call(controller.converge, paths, allowed, *about, arguments.controller, False)

    def nodes(self, host: str) -> _StepCall:
        awaited, down = self.arguments.awaited, self.arguments.marked_down
        return call(controller.converge_nodes, awaited, [], down, resume=False, dry_run=False)


class RoutineStep(NamedTuple):
    task: str  # the name of the task that it stands for
    call_on: Callable[[_Calls, str], _StepCall]
    seconds: int = _CONTROLLER_SECONDS


_ACCOUNTS = "Create and change the QOS, accounts and users"
# By the tag of the play.
STEPS = {
    "routine_remember": RoutineStep(
        "Remember slurmdbd.conf, MariaDB's settings and the daemons' units",
        _Calls.remember,
        _SECONDS,
    ),
    "routine_write": RoutineStep(
        "Write Slurm's files and the hosts' addresses", _Calls.write, _SECONDS
    ),
    "routine_early_accounts": RoutineStep(_ACCOUNTS, _Calls.early_accounts),
    "routine_controller": RoutineStep(
        "Have slurmctld run on the current files, and wait for its answer", _Calls.controller
    ),
    "routine_commit": RoutineStep(
        "Keep the new files, and leave a receipt for `clustergen plan`", _Calls.commit, _SECONDS
    ),
    "routine_accounts": RoutineStep(_ACCOUNTS, _Calls.accounts),
    "routine_nodes": RoutineStep(
        "Drain the nodes that are marked down, and wait for the others to register", _Calls.nodes
    ),
}


def plays_of(plan: Plan, inputs: PlaybookInputs) -> list[Json] | None:
    """The plays of site.yml that are due, or None if the change is not routine.

    A host is in `plan.checked` if a role has more to do there than a daemon's reload.
    """
    plays = [p for p in due_plays(collection.playbooks()["site.yml"], inputs) if "hosts" in p]
    is_routine = not plan.checked and all(STEPS.keys() & play.get("tags", ()) for play in plays)
    return plays if is_routine else None


def _task(play: Play, name: str, host: str, outcome: Reply[Done] | Finding) -> Task:
    done = outcome.answer if isinstance(outcome, Reply) else Done(None, [outcome])
    status = {None: Status.FAILED, True: Status.CHANGED, False: Status.OK}[done.changed]
    return Task(play, name, host, status, findings=done.findings)


def _batches(
    plays: Sequence[Json], arguments: Arguments, primary: str, failed: set[str]
) -> Iterator[tuple[Play, bool]]:
    """Each with whether a failure in it ends the run. As in Ansible, a failed host is left out."""
    for play in plays:
        due = sorted(arguments.due[play["hosts"].removeprefix("due_")], key=lambda h: h != primary)
        hosts = [host for host in due if host not in failed]
        for batch in ([host] for host in hosts) if play.get("serial") else filter(None, [hosts]):
            yield Play(play["name"], play.get("tags", ()), batch), "any_errors_fatal" in play


def run_plays(
    desired: Desired,
    arguments: Arguments,
    plays: Sequence[Json],
    probes: Mapping[str, Call[Report]],
    admin: Admin,
) -> Run:
    """The hosts in `probes` answer those requests of `validate` along with their last step."""
    connection, calls = Connection.to(desired.site.cluster), _Calls(desired, arguments)
    record, failed, probed = Record(admin), set[str](), dict[str, Reply[Report]]()
    try:
        for play, is_fatal in _batches(plays, arguments, desired.primary, failed):
            (step,) = (STEPS[tag] for tag in play.tags if tag in STEPS)
            record.task_begins(play, step.task)
            then = probes if step.call_on is _Calls.commit else {}
            requests = {h: call(carry_out, step.call_on(calls, h), then.get(h)) for h in play.hosts}
            for host, outcome in ask(connection, requests, step.seconds, admin.hosts_done).items():
                record.task_ends(task := _task(play, step.task, host, outcome))
                if task.status is Status.FAILED:
                    failed.add(host)
                elif isinstance(outcome, Reply) and (report := outcome.answer.probe):
                    probed[host] = Reply(report, outcome.received, outcome.gateway_problem)
            if is_fatal and failed.intersection(play.hosts):
                break
    finally:
        admin.playbook_ends()
    return record.summed_up()._replace(probes=probed)
