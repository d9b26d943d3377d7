#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_controller
short_description: Start, reconfigure or stop slurmctld, and keep closed partitions closed
description:
  - Does for slurmctld what M(clustergen.slurm.slurm_daemon) does for the other daemons.
    Where Slurm would reopen a partition that an admin closed, its pending jobs are held
    until it is closed again.
options:
  state:
    description: V(recovered) restarts a slurmctld that does not run on the files that
      a revert brought back.
    type: str
    choices: [started, stopped, recovered]
    default: started
  files:
    description: The files that it reads.
    type: list
    elements: str
    default: []
  allowed:
    description: The most that the task may do to a running slurmctld. It fails if more
      is needed.
    type: str
    choices: [keep, reconfigure, restart]
    default: restart
  primary:
    description: False on a backup controller.
    type: bool
    default: true
  state_dir:
    description: StateSaveLocation. A backup controller is started only if it sees the
      primary's state there.
    type: path
    default: /var/spool
  forced:
    description: Have it read its files again, though they seem unchanged.
    type: bool
    default: false
  keeps_partition_states:
    description: Slurm itself keeps closed partitions closed through this change.
    type: bool
    default: false
  partition_states:
    description: The partitions whose State the new files change, each with its new state.
    type: dict
    default: {}
  risks:
    description: Kinds of job that the change would end, from a plan. The task fails if
      the queue has one.
    type: list
    elements: dict
    default: []
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Start slurmctld
  clustergen.slurm.slurm_controller:
    files: [/etc/slurm/slurm.conf]
"""

ARGUMENTS: Params = {
    "state": {"choices": ["started", "stopped", "recovered"], "default": "started"},
    "files": {"type": "list", "elements": "str", "default": []},
    "allowed": {"choices": ["keep", "reconfigure", "restart"], "default": "restart"},
    "primary": {"type": "bool", "default": True},
    "state_dir": {"type": "path", "default": "/var/spool"},
    "forced": {"type": "bool", "default": False},
    "keeps_partition_states": {"type": "bool", "default": False},
    "partition_states": {"type": "dict", "default": {}},
    "risks": {"type": "list", "elements": "dict", "default": []},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import controller, daemons
    from clustergen.host.spec.job_risks import Relation, Risk

    risks = [Risk(Relation(risk["relation"]), tuple(risk["names"])) for risk in params["risks"]]
    states = (params["keeps_partition_states"], params["partition_states"])
    options, is_primary = controller.Options(params["forced"], *states, risks), params["primary"]
    if params["state"] == "recovered":
        return controller.recover(check_mode)
    if params["state"] == "stopped":
        return controller.stop(is_primary, options, check_mode)
    paths, allowed = params["files"], daemons.Allowed(params["allowed"])
    return controller.converge(paths, allowed, is_primary, params["state_dir"], options, check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
