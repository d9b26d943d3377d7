"""clustergen-node: the commands that installed units run, and the calls that come over SSH.

A command's module is imported only when it runs, which keeps the health check quick to start.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module

from clustergen.findings import Refused

# The units, the launchers and slurm.conf on released hosts call these by name.
COMMANDS = {
    "after-start": "agents.reboots.after_start",
    "after-stop": "agents.reboots.after_stop",
    "backup": "agents.backups.make",
    "backup-in-turn": "agents.backups.make_in_turn",
    "copy-backups": "agents.backup_copies.copy",
    "deep-validate": "agents.deep.schedule.run_as_scheduled",
    "follow-key": "slurm.key_switch.follow",
    "hand-over": "agents.handover.serve",
    "health": "agents.health.run_check",
    "keep-backup": "agents.second_copy.keep",
    "keep-history": "repair.keeper.keep",
    "keep-terms": "slurm.terms.keep",
    "kill-failed": "agents.kill_failures.record",
    "mail": "agents.mail.send",
    "prepare": "agents.prepare.before_slurmd",
    "prolog": "agents.prolog.before_a_job",
    "rejoin": "agents.reboots.rejoin",
    "report-and-repair": "repair.worker.work",
    "sample": "agents.sampler.serve",
    "second-copy": "agents.second_copy.send",
    "take-over": "agents.handover.ask_the_backups",
    "watch": "agents.watcher.serve",
    "watch-idle-jobs": "agents.idle_watch.serve",
}


def _answer(request: str) -> int:
    """Prints a line for each item that the call yields, and then one with its answer."""
    from clustergen.host import wire

    try:
        answer = wire.loads(request).run()
        if isinstance(answer, Iterator):
            for item in answer:
                print(wire.dumps({"item": item}), flush=True)
            answer = None
    except Refused as refusal:
        print(wire.dumps({"refused": refusal.findings}))
        return 1
    print(wire.dumps({"answer": answer}))
    return 0


def main(arguments: Sequence[str]) -> int:
    """`COMMAND [JSON]`, where a JSON of - is read from standard input."""
    if not arguments or arguments[0] not in (*COMMANDS, "call"):
        print(f"usage: clustergen-node {'|'.join(COMMANDS)} [JSON|-]", file=sys.stderr)
        return 2
    text = arguments[1] if len(arguments) > 1 else "{}"
    request = sys.stdin.read() if text == "-" else text
    if arguments[0] == "call":
        return _answer(request)
    module, _, function = COMMANDS[arguments[0]].rpartition(".")
    command = getattr(import_module(f"clustergen.host.{module}"), function)
    try:
        reply = command(**json.loads(request))
    except Refused as refusal:
        print(json.dumps({"findings": [finding.to_json() for finding in refusal.findings]}))
        return 1
    print(json.dumps(reply))
    return 0
