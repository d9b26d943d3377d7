#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: clustergen_validate
short_description: Compare a node's hardware with its declaration
description:
  - Reads NVML and sysfs, and fails if a GPU, the CPUs or the memory are not as declared.
options:
  node:
    description: The node's name.
    type: str
    required: true
  declaration:
    description: What the node should have, as C(clustergen render) writes it into the
      inventory.
    type: json
    required: true
  timeout:
    description: How many seconds NVML may take.
    type: float
    default: 20
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Validate the node
  clustergen.slurm.clustergen_validate:
    node: '{{ inventory_hostname }}'
    declaration: '{{ validate_declaration }}'
"""

ARGUMENTS: Params = {
    "node": {"required": True},
    "declaration": {"type": "json", "required": True},
    "timeout": {"type": "float", "default": 20},
}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.probes import inspection

    return inspection.validate(params["node"], params["declaration"], params["timeout"])


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
