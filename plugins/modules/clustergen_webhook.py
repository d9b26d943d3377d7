#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: clustergen_webhook
short_description: Store the address of the webhook for notices
description:
  - Writes C(/etc/clustergen/webhook) for root alone. The address is a secret, so no copy
    of an earlier one is kept, and it passes through no temporary file.
options:
  address:
    description: An http or https URL.
    type: str
    required: true
  allow_http:
    description: Accept an http URL of another host, whose secret then travels in clear text.
    type: bool
    default: false
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Store the webhook's address
  clustergen.slurm.clustergen_webhook:
    address: '{{ vault_webhook }}'
"""

ARGUMENTS: Params = {
    "address": {"no_log": True, "required": True},
    "allow_http": {"type": "bool", "default": False},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.spec import settings
    from clustergen.host.system import addresses, secret_files

    secrets = {"webhook": secret_files.clean(params["address"])}
    addresses.require_webhook(secrets["webhook"], "notices", params["allow_http"])
    return secret_files.write(settings.WEBHOOK_FILE, "@webhook@\n", secrets, "root", check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
