#!/usr/bin/python
import json

from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: clustergen_secret_file
short_description: Write a file that holds secrets
description:
  - The file gets mode 0600 by default. It passes through no temporary file, and no copy of an
    earlier one is kept.
  - A digest of the secrets is recorded, by which C(clustergen plan) sees a new one.
options:
  path:
    description: The file.
    type: str
    required: true
  text:
    description: Its text, with C(@name@) in the place of each secret.
    type: str
    required: true
  secrets:
    description: The secrets by name. A line break at the end of one is dropped.
    type: dict
    required: true
  owner:
    description: The user who can read it.
    type: str
    default: root
  group_reads:
    description: Let the owner's group read it too, with mode 0640.
    type: bool
    default: false
  json:
    description: Escape the secrets for a string in JSON.
    type: bool
    default: false
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Store the relay's password
  clustergen.slurm.clustergen_secret_file:
    path: /etc/clustergen/mail-password
    text: '@password@'
    secrets: {password: '{{ vault_mail_password }}'}
"""

ARGUMENTS: Params = {
    "path": {"required": True},
    "text": {"required": True},
    "secrets": {"type": "dict", "no_log": True, "required": True},
    "owner": {"default": "root"},
    "group_reads": {"type": "bool", "default": False},
    "json": {"type": "bool", "default": False},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import secret_files

    return secret_files.write(
        params["path"],
        params["text"],
        params["secrets"],
        params["owner"],
        check_mode,
        (lambda secret: json.dumps(secret)[1:-1]) if params["json"] else str,
        0o640 if params["group_reads"] else 0o600,
    )


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
