#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: clustergen_withdraw
short_description: Undo roles on a host that should no longer have them
description:
  - Stops the units and removes the files that bear clustergen's name, as each role's receipt lists
    them, and undoes its lines in PAM and in users' keys.
  - Packages, users, homes and others' services stay. A role with no receipt is passed over.
options:
  roles:
    description: The names of the roles' receipts.
    type: list
    elements: str
    required: true
  kept_mounts:
    description: For the role shared_mounts, the unit files of the mounts that stay.
    type: list
    elements: str
  former_users:
    description: For the role local_users, users who have left and whom the host has not recorded.
    type: list
    elements: str
    default: []
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Stop sampling the GPUs
  clustergen.slurm.clustergen_withdraw:
    roles: [gpu_sampler]
"""

ARGUMENTS: Params = {
    "roles": {"type": "list", "elements": "str", "required": True},
    "kept_mounts": {"type": "list", "elements": "str"},
    "former_users": {"type": "list", "elements": "str", "default": []},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.changes import withdrawal
    from clustergen.host.services import shared_mounts

    if params["kept_mounts"] is not None:
        return shared_mounts.withdraw_mounts(params["kept_mounts"], check_mode)
    return withdrawal.withdraw(params["roles"], check_mode, params["former_users"])


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
