#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_nodes
short_description: Drain the nodes that are out for repair, and wait for others to register
description:
  - Runs on a controller. A drain that someone else made is never replaced or lifted.
options:
  down:
    description: The reason of each node to drain, by its name. Start a reason with 'clustergen',
      a colon and a space for O(resume) to lift it later.
    type: dict
    default: {}
  resume:
    description: Lift such drains on all other nodes.
    type: bool
    default: false
  awaited:
    description: A hostlist of the nodes that must register.
    type: str
    default: ''
  not_awaited:
    description: Nodes to leave out of O(awaited).
    type: list
    elements: str
    default: []
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Wait for the nodes to register
  clustergen.slurm.slurm_nodes:
    awaited: gpu[01-04]
"""

ARGUMENTS: Params = {
    "down": {"type": "dict", "default": {}},
    "resume": {"type": "bool", "default": False},
    "awaited": {"default": ""},
    "not_awaited": {"type": "list", "elements": "str", "default": []},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import controller

    awaited = (params["awaited"], params["not_awaited"])
    return controller.converge_nodes(*awaited, params["down"], params["resume"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
