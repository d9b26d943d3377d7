#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: pam_slurm_adopt
short_description: Let users log in to a node only while they have a job there
description:
  - Puts pam_slurm_adopt into sshd's PAM stack, and turns pam_systemd off, which would
    take the session out of the job's cgroup. Root, the user who runs the play and the
    groups sudo and wheel always pass.
options:
  state:
    description: V(absent) lets everyone in again.
    type: str
    choices: [present, absent]
    default: present
  admins:
    description: More users who need no job.
    type: list
    elements: str
    default: []
  admin_groups:
    description: More groups whose members need no job.
    type: list
    elements: str
    default: []
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Require a job for logins
  clustergen.slurm.pam_slurm_adopt:
    admin_groups: [hpc-admins]
"""

ARGUMENTS: Params = {
    "state": {"choices": ["present", "absent"], "default": "present"},
    "admins": {"type": "list", "elements": "str", "default": []},
    "admin_groups": {"type": "list", "elements": "str", "default": []},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import pam

    admins = params["admins"] if params["state"] == "present" else None
    return pam.converge(admins, params["admin_groups"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
