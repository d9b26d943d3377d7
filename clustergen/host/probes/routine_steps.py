"""The steps of a routine change, which `apply` runs without Ansible.

Each is the function that one of the collection's modules calls.
"""

from __future__ import annotations

from importlib import import_module

from clustergen.findings import Json, Refused, error
from clustergen.host.core import apply_lock

_STEPS = {
    "remember": "daemon_files.remember",
    "write": "config_files.write",
    "accounts": "accounts.converge_json",
    "controller": "controller.converge",
    "commit": "config_files.commit",
    "nodes": "controller.converge_nodes",
}


def carry_out(step: str, arguments: Json, probe: Json | None = None) -> Json:
    """With `probe`, the reply also has the answer to that request of `validate`."""
    module, function = _STEPS[step].split(".")
    work = getattr(import_module(f"clustergen.host.slurm.{module}"), function)
    try:
        with apply_lock.step():
            reply: Json = work(**arguments, dry_run=False)
    except OSError as problem:
        message = f"{problem.filename or 'the host'}: {problem.strerror or problem}"
        raise Refused(error("step-failed", message, "fix that, and apply again")) from None
    if probe:
        from clustergen.host.probes import inspection

        reply["probe"] = inspection.probe(**probe)
    return reply
