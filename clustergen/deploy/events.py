"""What a playbook reports while it runs, and what follows from that."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from clustergen.findings import Finding, error
from clustergen.host.spec.finding_codes import found

REVERTIBLE, POINT_OF_NO_RETURN = "revertible", "point_of_no_return"  # tags of site.yml's plays


class Play(NamedTuple):
    name: str
    tags: Sequence[str] = ()
    hosts: Sequence[str] = ()


class Status(StrEnum):
    OK = "ok"
    CHANGED = "changed"
    FAILED = "failed"
    UNREACHABLE = "unreachable"


class Task(NamedTuple):
    """One task's result on one host."""

    play: Play
    name: str
    host: str
    status: Status
    output: Sequence[str] = ()  # of one that has failed
    findings: Sequence[Finding] = ()  # of one of our modules


def findings_of(task: Task) -> list[Finding]:
    findings = list(task.findings)
    lines = [line.strip() for text in task.output for line in text.splitlines() if line.strip()]
    if task.status == Status.UNREACHABLE:
        said = " ".join(lines)[-300:].replace(task.host, "the host")
        findings.append(found("host-unreachable", said))
    elif task.status == Status.FAILED and not findings:
        said = "".join(f"\n    {line[:300]}" for line in list(dict.fromkeys(lines))[-8:])
        findings.append(error("step-failed", f"{task.name}{said}", "fix that, and apply again"))
    return [finding._replace(nodes=finding.nodes or (task.host,)) for finding in findings]


def calls_for_a_revert(begun: Sequence[Play], failed: Sequence[Play]) -> bool:
    """A revertible play that fails ends the run, so it is the last to have begun."""
    if not begun or any(POINT_OF_NO_RETURN in play.tags for play in begun):
        return False
    return REVERTIBLE in begun[-1].tags and begun[-1] in failed
