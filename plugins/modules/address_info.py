#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: address_info
short_description: Look host names up, as this host sees them
description:
  - An address or a network is passed through. A name that does not resolve is an error.
options:
  names:
    description: Host names, addresses and networks.
    type: list
    elements: str
    required: true
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Look up the scraper
  clustergen.slurm.address_info:
    names: [head01]
"""

RETURN = """
addresses:
  description: Every address of each name.
  type: list
  elements: str
  returned: success
"""

ARGUMENTS: Params = {"names": {"type": "list", "elements": "str", "required": True}}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import addresses

    return {"addresses": addresses.of(params["names"])}


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
