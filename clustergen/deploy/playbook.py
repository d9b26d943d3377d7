"""Runs ansible-playbook on a rendered folder, and turns its events into findings."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from clustergen.deploy.admin import Admin
from clustergen.deploy.events import Play, Status, Task
from clustergen.deploy.record import Record, Run
from clustergen.findings import Finding, error, has_errors


@contextlib.contextmanager
def _lifeline() -> Iterator[int]:
    """A pipe that closes however this process ends. Ansible's processes end with it."""
    theirs, ours = os.pipe()
    try:
        yield theirs
    finally:
        os.close(ours)
        os.close(theirs)


def _environment(folder: Path, lifeline: int) -> dict[str, str]:
    return {
        **os.environ,
        "CLUSTERGEN_LIFELINE": str(lifeline),
        "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
        "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callback")),
        "ANSIBLE_STDOUT_CALLBACK": "clustergen_events",
        "ANSIBLE_NOCOLOR": "1",
        "LC_ALL": "C.UTF-8",  # Ansible refuses any other encoding
    }


def _follow(lines: Iterable[str], record: Record) -> None:
    play = Play("")
    for event in (json.loads(line) for line in lines if line[0] == "{"):
        kind = event.pop("event")
        if kind == "play":
            play = Play(**event)
        elif kind == "task":
            record.task_begins(play, event["name"])
        else:
            about = (event["name"], event["host"], Status(event["status"]), event["output"])
            record.task_ends(Task(play, *about, list(map(Finding.from_json, event["findings"]))))


def run_playbook(folder: Path, name: str, lock: int, admin: Admin) -> Run:
    # `validate` does more in less time. "always" has the checks of the roles' arguments, which
    # cost a task for each role and host, and are ours here.
    command = [sys.executable, "-m", "ansible.cli.playbook", name, "--skip-tags=validate,always"]
    report = Record(admin)
    with (
        tempfile.TemporaryFile("w+") as complaints,
        _lifeline() as lifeline,
        subprocess.Popen(
            command,
            cwd=folder,
            env=_environment(folder, lifeline),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
            text=True,
            pass_fds=[lock, lifeline],
        ) as ansible,
    ):
        try:
            _follow(ansible.stdout or (), report)
        except BaseException:
            ansible.terminate()
            raise
        finally:
            admin.playbook_ends()
        if ansible.wait() and not has_errors(report.findings):
            complaints.seek(0)
            message = f"Ansible ended with status {ansible.returncode}: {complaints.read()[-1500:]}"
            fix = "render the model, and run `ansible-playbook -v site.yml` in that folder"
            report.findings.append(error("step-failed", message, fix))
            report.failed += report.begun[-1:]
    return report.summed_up()
