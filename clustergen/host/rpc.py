"""clustergen-node: the bundle's commands. Each takes its arguments as a JSON object and prints one.

A command's module is imported only when it runs, which keeps the health check quick to start.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from importlib import import_module

from clustergen.findings import Refused

# The units, the launchers and slurm.conf on released hosts call these by name.
_SERVICES = {
    "after-start": "services.reboots.after_start",
    "after-stop": "services.reboots.after_stop",
    "backup": "services.backups.make",
    "backup-in-turn": "services.backups.make_in_turn",
    "copy-backups": "services.backup_copies.copy",
    "deep-validate": "services.deep.schedule.run_as_scheduled",
    "follow-key": "slurm.key_switch.follow",
    "hand-over": "services.handover.serve",
    "health": "services.health.run_check",
    "keep-backup": "services.second_copy.keep",
    "mail": "services.mail.send",
    "prepare": "services.prepare.before_slurmd",
    "prolog": "services.prolog.before_a_job",
    "rejoin": "services.reboots.rejoin",
    "sample": "services.sampler.serve",
    "second-copy": "services.second_copy.send",
    "take-over": "services.handover.ask_the_backups",
    "watch": "services.watcher.serve",
}
# clustergen sends its own copy of this code with each of these.
_OVER_SSH = {
    "applied-models": "slurm.applied_models.applied",
    "backup-now": "services.backups.make_now",
    "backups": "services.backups.listing",
    "boot-id": "services.reboots.boot_id",
    "connect": "probes.connections.try_all",
    "deep": "services.deep.runner.run_tests",
    "deep-again": "services.deep.jobs.run_here",
    "describe": "probes.file_preview.describe",
    "drain": "slurm.drains.drain",
    "drain-faulty": "services.faults.drain",
    "drain-nodes": "slurm.node_states.drain",
    "fabric": "probes.inspection.fabric",
    "finish-key": "slurm.key_switch.finish",
    "forget-faults": "services.faults.forget",
    "holders": "probes.inspection.jobs_on",
    "in-charge": "slurm.node_states.in_charge",
    "jobs": "slurm.job_records.stream",
    "lock": "core.apply_lock.keep",
    "next-key": "slurm.key_switch.next_key",
    "observe": "probes.observation.observe",
    "preflight": "probes.preflight.examine",
    "preview": "probes.file_preview.preview",
    "probe": "probes.inspection.probe",
    "queue": "slurm.drains.queue",
    "reboot": "services.reboots.reboot",
    "record-model": "slurm.applied_models.record",
    "rehearse": "slurm.rehearsal.rehearse",
    "resume": "slurm.drains.resume",
    "resume-nodes": "slurm.node_states.resume",
    "retire": "system.retirement.remove_secrets",
    "sampled": "services.sampler.running_jobs",
    "save-database": "services.backups.save_database",
    "second-copies": "services.second_copy.listing",
    "send-backup": "services.backup_copies.send",
    "service-health": "probes.service_health.examine",
    "service-needs": "probes.service_needs.examine",
    "stage-key": "slurm.key_switch.stage",
    "status": "slurm.node_states.status",
    "step": "probes.routine_steps.carry_out",
    "stop-for-key": "slurm.key_switch.stop_controller",
    "switch-key": "slurm.key_switch.switch",
    "system": "system.distribution.describe",
    "try-jobs": "slurm.trial_jobs.attempt",
    "unmunge": "slurm.munge.rejected",
    "upkeep": "probes.upkeep.examine",
}
COMMANDS = {**_SERVICES, **_OVER_SSH}


def main(arguments: Sequence[str]) -> int:
    """`COMMAND [JSON]`, where a JSON of - is read from standard input."""
    if not arguments or arguments[0] not in COMMANDS:
        print(f"usage: clustergen-node {'|'.join(COMMANDS)} [JSON|-]", file=sys.stderr)
        return 2
    module, _, function = COMMANDS[arguments[0]].rpartition(".")
    command = getattr(import_module(f"clustergen.host.{module}"), function)
    text = arguments[1] if len(arguments) > 1 else "{}"
    try:
        reply = command(**json.loads(sys.stdin.read() if text == "-" else text))
    except Refused as refusal:
        print(json.dumps({"findings": [finding.to_json() for finding in refusal.findings]}))
        return 1
    print(json.dumps(reply))
    return 0
