#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_config_files
short_description: Switch Slurm's files in one step, and switch them back after a failure
description:
  - Writes any number of files in one round trip, each of them whole or not at all, and
    keeps what it replaces under C(/var/lib/clustergen/replaced). A file that starts with
    C(#!) is made executable.
  - The change stays open, and can be reverted, until it is committed.
options:
  state:
    description: V(written) opens a change, and V(committed) closes it and leaves the
      receipt. V(reverted) brings the previous files and addresses back.
    type: str
    choices: [written, committed, reverted]
    default: written
  files:
    description: The text of each file, by its path. A commit needs only the paths.
    type: dict
    default: {}
  absent:
    description: Files to remove.
    type: list
    elements: str
    default: []
  hosts:
    description: The cluster's lines of C(/etc/hosts).
    type: str
    default: ''
  digest:
    description: For the receipt.
    type: str
    default: ''
  slurmd_stamp:
    description: With V(committed), notes that slurmd has read the new files in the controller's
      reconfigure.
    type: str
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Write slurm.conf
  clustergen.slurm.slurm_config_files:
    files:
      /etc/slurm/slurm.conf: '{{ lookup(''ansible.builtin.template'', ''slurm.conf.j2'')
        }}'
"""

ARGUMENTS: Params = {
    "state": {"choices": ["written", "committed", "reverted"], "default": "written"},
    "files": {"type": "dict", "default": {}},
    "absent": {"type": "list", "elements": "str", "default": []},
    "hosts": {"default": ""},
    "digest": {"default": ""},
    "slurmd_stamp": {},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import config_files

    if params["state"] == "reverted":
        return config_files.revert(check_mode)
    if params["state"] == "committed":
        paths = list(params["files"])
        return config_files.commit(params["digest"], paths, params["slurmd_stamp"], check_mode)
    return config_files.write(params["files"], params["absent"], params["hosts"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
