"""The steps of a routine change, which `apply` runs without Ansible.

Each is the function that one of the collection's modules calls.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from clustergen.findings import Finding, Refused, error
from clustergen.host.core import apply_lock
from clustergen.host.probes.inspection import Report
from clustergen.host.wire import Call


class Done(NamedTuple):
    changed: bool | None  # None: the step has failed
    findings: Sequence[Finding]
    probe: Report | None = None


def carry_out(step: Call[Mapping[str, Any]], probe: Call[Report] | None) -> Done:
    """With `probe`, the host then answers that request of `validate` too."""
    try:
        with apply_lock.step():
            reply = step.run()
    except Refused as refusal:
        return Done(None, refusal.findings)
    except OSError as problem:
        message = f"{problem.filename or 'the host'}: {problem.strerror or problem}"
        return Done(None, [error("step-failed", message, "fix that, and apply again")])
    findings = list(map(Finding.from_json, reply.get("findings", ())))
    return Done(reply["changed"], findings, probe.run() if probe else None)
