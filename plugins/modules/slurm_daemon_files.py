#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_daemon_files
short_description: Remember the daemons' own files, or bring them back after a failure
description:
  - Covers slurmdbd.conf, the drop-ins of slurmdbd and slurmctld, and MariaDB's settings.
    The copies are kept in memory, for root alone.
options:
  state:
    description: V(remembered) takes the copies, and V(reverted) puts them back.
    type: str
    choices: [remembered, reverted]
    required: true
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Remember the daemons' files
  clustergen.slurm.slurm_daemon_files:
    state: remembered
"""

ARGUMENTS: Params = {"state": {"choices": ["remembered", "reverted"], "required": True}}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import daemon_files

    if params["state"] == "reverted":
        return daemon_files.revert(check_mode)
    return daemon_files.remember(check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
