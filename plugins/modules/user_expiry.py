#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: user_expiry
short_description: Expire the local accounts of users who are no longer named
description:
  - The host records whom it was given. The account of a user who is missing from a later
    call expires, and works again once the user is named again. Files stay.
  - Nothing expires unless C(/etc/clustergen/site.json) has C(expires_former_users).
options:
  ssh_keys:
    description: The public keys of each present user, by name. The list may be empty.
    type: dict
    required: true
  former:
    description: Further users who have left, and whom the host has not recorded.
    type: list
    elements: str
    default: []
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Expire all recorded users but one
  clustergen.slurm.user_expiry:
    ssh_keys:
      user1: []
"""

ARGUMENTS: Params = {
    "ssh_keys": {"type": "dict", "no_log": False, "required": True},
    "former": {"type": "list", "elements": "str", "default": []},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import users

    return users.converge_expiry(params["ssh_keys"], params["former"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
