#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: clustergen_receipt
short_description: Record what a role has left on the host
description:
  - C(clustergen plan) compares a host with its receipts, and so leaves unchanged hosts
    out of the play. A role's last task writes its receipt, so that an interrupted role
    stays due.
options:
  role:
    description: The role's name.
    type: str
    required: true
  digest:
    description: Stands for the role's source and variables.
    type: str
    default: ''
  files:
    description: The files that the role manages.
    type: list
    elements: str
    default: []
  packages:
    description: Its packages.
    type: list
    elements: str
    default: []
  units:
    description: Its systemd units.
    type: list
    elements: str
    default: []
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Leave a receipt
  clustergen.slurm.clustergen_receipt:
    role: lmod
    packages: [lmod]
"""

ARGUMENTS: Params = {
    "role": {"required": True},
    "digest": {"default": ""},
    "files": {"type": "list", "elements": "str", "default": []},
    "packages": {"type": "list", "elements": "str", "default": []},
    "units": {"type": "list", "elements": "str", "default": []},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import receipts

    names = (params["files"], params["packages"], params["units"])
    return receipts.record(params["role"], params["digest"], *names, check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
