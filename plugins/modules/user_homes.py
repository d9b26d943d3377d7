#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: user_homes
short_description: Make users' homes, and manage their SSH keys
description:
  - A home gets its name only once it is whole. The keys go into a marked block of
    C(authorized_keys),
    beside the user's own, and are written as that user. A user who is no longer named
    loses the keys of that block.
options:
  ssh_keys:
    description: The public keys of each user, by name. The list may be empty.
    type: dict
    required: true
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Make the homes
  clustergen.slurm.user_homes:
    ssh_keys:
      user1:
        - ssh-ed25519 AAAA... user1@laptop
"""

ARGUMENTS: Params = {"ssh_keys": {"type": "dict", "no_log": False, "required": True}}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import users

    return users.converge_homes(params["ssh_keys"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
