#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_daemon
short_description: Have a daemon run on its current files, and wait until it answers
description:
  - 'Enables the daemon, restarts it if its files differ from those that it last loaded,
    and then asks it a real question. What it loaded is recorded on the host: a handler
    would die with an interrupted run, and leave the daemon on its old files.'
  - For slurmctld, use M(clustergen.slurm.slurm_controller).
options:
  name:
    description: The daemon.
    type: str
    choices: [munge, mariadb, slurmdbd, slurmd]
    required: true
  state:
    description: V(refreshed) restarts only a daemon that runs, and V(stopped_if_changed)
      stops one whose files have changed. V(recovered) restarts one that does not run
      on the files that a revert brought back, and V(restarted) does so in any case.
    type: str
    choices: [started, refreshed, stopped_if_changed, recovered, restarted]
    default: started
  files:
    description: The files that it reads when it starts.
    type: list
    elements: str
    default: []
  stamp:
    description: Stands for what it fetches from elsewhere, as a configless slurmd does.
    type: str
    default: ''
  may_restart:
    description: If false, the task fails where it would have to restart the daemon.
    type: bool
    default: true
  upgraded:
    description: Wait up to a day for the answer, as slurmdbd converts its tables after
      an upgrade.
    type: bool
    default: false
  spared:
    description: With V(stopped_if_changed), the IDs of jobs that are known to survive
      the change. Any other job on the node stops the task. If this is not given, no jobs
      are looked for.
    type: list
    elements: str
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Start munge
  clustergen.slurm.slurm_daemon:
    name: munge
    files: [/etc/munge/munge.key]
"""

ARGUMENTS: Params = {
    "name": {"choices": ["munge", "mariadb", "slurmdbd", "slurmd"], "required": True},
    "state": {
        "choices": ["started", "refreshed", "stopped_if_changed", "recovered", "restarted"],
        "default": "started",
    },
    "files": {"type": "list", "elements": "str", "default": []},
    "stamp": {"default": ""},
    "may_restart": {"type": "bool", "default": True},
    "upgraded": {"type": "bool", "default": False},
    "spared": {"type": "list", "elements": "str"},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import daemons
    from clustergen.host.slurm.daemons import Allowed

    unit, state = params["name"], params["state"]
    own = (unit, params["files"], params["stamp"])
    if state == "stopped_if_changed":
        return daemons.stop_stale(*own, params["spared"], check_mode)
    if state == "refreshed":
        return daemons.restart_stale(*own, check_mode)
    if state == "recovered":
        return daemons.recover(unit, check_mode)
    if state == "restarted":
        return {"changed": True} if check_mode else daemons.restart(unit)
    allowed = Allowed.RESTART if params["may_restart"] else Allowed.KEEP
    return daemons.converge(*own, check_mode, allowed, upgraded=params["upgraded"])


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
