"""What the tasks of one run have done so far. The admin is told as it happens."""

from collections.abc import Mapping
from typing import NamedTuple

from clustergen.deploy.admin import Admin
from clustergen.deploy.events import Play, Status, Task, calls_for_a_revert, findings_of
from clustergen.findings import Finding, has_errors
from clustergen.fleet.remote import Reply
from clustergen.host.probes.inspection import Report


class Run(NamedTuple):
    changes: list[Task]
    findings: list[Finding]
    calls_for_a_revert: bool = False
    # Of the hosts that were probed after their last change.
    probes: Mapping[str, Reply[Report]] = {}


class Record:
    def __init__(self, admin: Admin) -> None:
        self.admin = admin
        self.begun: list[Play] = []
        self.failed: list[Play] = []
        self.changes: list[Task] = []
        self.findings: list[Finding] = []

    def task_begins(self, play: Play, name: str) -> None:
        self.begun.append(play)
        self.admin.task_begins(play, name)

    def task_ends(self, task: Task) -> None:
        self.admin.task_ends(task)
        findings = findings_of(task)
        self.findings += findings
        if task.status == Status.CHANGED:
            self.changes.append(task)
        if has_errors(findings):
            self.failed.append(task.play)

    def summed_up(self) -> Run:
        return Run(self.changes, self.findings, calls_for_a_revert(self.begun, self.failed))
