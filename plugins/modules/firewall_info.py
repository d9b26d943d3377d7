#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: firewall_info
short_description: Tell which firewall a host has, and check that Slurm's rules are safe there
description:
  - It fails if sshd listens on one of the ports, if the host's own address is not let in,
    or if firewalld has unsaved rules, which a reload would drop.
options:
  ports:
    description: The TCP ports and ranges that are to be closed to other hosts.
    type: list
    elements: str
    required: true
  networks:
    description: The addresses and networks that are to be let in.
    type: list
    elements: str
    required: true
  peers:
    description: Hosts that this one must reach from an address in O(networks).
    type: list
    elements: str
    default: []
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Check the rules for this host
  clustergen.slurm.firewall_info:
    ports: ['6817-6819']
    networks: [10.1.0.0/16]
"""

RETURN = """
tool:
  description: C(firewalld) where that runs, and otherwise C(nftables).
  type: str
  returned: success
"""

ARGUMENTS: Params = {
    "ports": {"type": "list", "elements": "str", "required": True},
    "networks": {"type": "list", "elements": "str", "required": True},
    "peers": {"type": "list", "elements": "str", "default": []},
}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.findings import Refused, has_errors
    from clustergen.host.services import firewall

    findings = firewall.obstacles(params["ports"], params["networks"], params["peers"])
    if has_errors(findings):
        raise Refused(*findings)
    return {"tool": firewall.tool()}


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
