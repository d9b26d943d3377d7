#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: munge_key
short_description: Read the cluster's munge key, or install it
description:
  - Unlike with M(ansible.builtin.copy), the key passes through no temporary file, and
    no copy of an earlier key is kept. Set C(no_log) on a task that reads it.
options:
  key:
    description: The key to install, in base64. Without it, the module returns this host's
      key, and makes one if there is none.
    type: str
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Install the key
  clustergen.slurm.munge_key:
    key: '{{ vault_munge_key }}'
"""

RETURN = """
key:
  description: This host's key in base64, if none was given.
  type: str
  returned: success
"""

ARGUMENTS: Params = {"key": {"no_log": True}}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import keys

    return keys.converge_key("munge", "munge", params["key"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
