#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_key
short_description: Read, install or load the key of auth/slurm or auth/jwt
description:
  - The key passes through no temporary file, and no copy of an earlier one is kept. Set
    C(no_log) on a task that reads it.
options:
  name:
    description: Which key.
    type: str
    choices: [slurm, jwt]
    required: true
  key:
    description: The key to install, in base64. Without it, the module returns this host's
      key, and makes one if there is none.
    type: str
  owner:
    description: SlurmUser.
    type: str
    default: slurm
  state:
    description: V(loaded) restarts the daemons that run on an earlier key. Jobs run on.
    type: str
    choices: [present, loaded]
    default: present
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Install the key
  clustergen.slurm.slurm_key:
    name: jwt
    key: '{{ vault_jwt_key }}'
"""

RETURN = """
key:
  description: This host's key in base64, if none was given.
  type: str
  returned: success
"""

ARGUMENTS: Params = {
    "name": {"choices": ["slurm", "jwt"], "required": True},
    "key": {"no_log": True},
    "owner": {"default": "slurm"},
    "state": {"choices": ["present", "loaded"], "default": "present"},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import keys

    if params["state"] == "loaded":
        return keys.load(params["name"], check_mode)
    return keys.converge_key(params["name"], params["owner"], params["key"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
