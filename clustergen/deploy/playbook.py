"""Runs ansible-playbook on a rendered folder, and turns its events into findings."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, Json, error
from clustergen.node.codes import found


class Step(NamedTuple):
    """One task on one host."""

    play: str
    task: str
    host: str
    status: str  # ok, changed, failed or unreachable
    output: Sequence[str] = ()


class Run(NamedTuple):
    changes: list[Step]
    findings: list[Finding]


def _replies(step: Step) -> Iterator[Json]:
    """What clustergen-node printed."""
    for line in (line for text in step.output for line in text.splitlines()):
        if line.startswith('{"'):
            try:
                yield json.loads(line)
            except ValueError:
                continue


def findings_of(step: Step) -> list[Finding]:
    findings = [Finding.from_json(f) for reply in _replies(step) for f in reply.get("findings", ())]
    lines = [line.strip() for text in step.output for line in text.splitlines() if line.strip()]
    if step.status == "unreachable":
        said = " ".join(lines)[-300:].replace(step.host, "the host")
        findings.append(found("host-unreachable", said))
    elif step.status == "failed" and not findings:
        said = "".join(f"\n    {line[:300]}" for line in list(dict.fromkeys(lines))[-8:])
        findings.append(error("step-failed", f"{step.task}{said}", "mend that, and apply again"))
    return [finding._replace(nodes=finding.nodes or (step.host,)) for finding in findings]


def _environment(folder: Path) -> dict[str, str]:
    return {
        **os.environ,
        "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
        "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callback")),
        "ANSIBLE_STDOUT_CALLBACK": "clustergen_events",
        "ANSIBLE_NOCOLOR": "1",
        "LC_ALL": "C.UTF-8",  # Ansible refuses any other encoding
    }


def run_playbook(folder: Path, options: Sequence[str], on_step: Callable[[Step], None]) -> Run:
    command = [sys.executable, "-m", "ansible.cli.playbook", "site.yml", *options]
    run, play = Run([], []), ""
    with (
        tempfile.TemporaryFile("w+") as complaints,
        subprocess.Popen(
            command,
            cwd=folder,
            env=_environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
            text=True,
        ) as ansible,
    ):
        try:
            for event in (json.loads(line) for line in ansible.stdout or () if line[0] == "{"):
                play = event.pop("play", play)
                if event:
                    on_step(step := Step(play, **event))
                    run.changes.extend([step] if step.status == "changed" else [])
                    run.findings.extend(findings_of(step))
        except BaseException:
            ansible.terminate()
            raise
        if ansible.wait() and not any(finding.severity == "error" for finding in run.findings):
            complaints.seek(0)
            message = f"Ansible ended with status {ansible.returncode}: {complaints.read()[-1500:]}"
            fix = "render the model, and run `ansible-playbook -v site.yml` in that folder"
            run.findings.append(error("step-failed", message, fix))
    return run
