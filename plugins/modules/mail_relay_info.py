#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: mail_relay_info
short_description: Ask a mail relay whether it offers STARTTLS
description:
  - No mail is sent. A relay that does not answer is an error.
options:
  relay:
    description: Its name or address.
    type: str
    required: true
  port:
    description: Its port.
    type: int
    required: true
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Ask the relay
  clustergen.slurm.mail_relay_info:
    relay: mail.example.org
    port: 25
"""

RETURN = """
starttls:
  description: Whether the relay offers STARTTLS.
  type: bool
  returned: success
"""

ARGUMENTS: Params = {"relay": {"required": True}, "port": {"type": "int", "required": True}}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.agents import mail

    return {"starttls": mail.offers_starttls(params["relay"], params["port"])}


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
