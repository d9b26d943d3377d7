#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurmdbd_database
short_description: Give slurmdbd access to its database
description:
  - Creates the database and its account in a local MariaDB. With no password the account
    uses C(unix_socket). A password goes only into C(/etc/slurm/slurmdbd.password.conf),
    for slurmdbd.conf to include.
options:
  name:
    description: The database.
    type: str
    default: slurm_acct_db
  user:
    description: Its account.
    type: str
    default: slurm
  owner:
    description: The Unix user of slurmdbd.
    type: str
    default: slurm
  password:
    description: The account's password.
    type: str
  local:
    description: False if the database is on another host, whose admin makes the account.
    type: bool
    default: true
  minimums:
    description: MariaDB's variables, each with the least value that the running server
      must have.
    type: dict
    default: {}
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Create the accounting database
  clustergen.slurm.slurmdbd_database:
    name: slurm_acct_db
"""

ARGUMENTS: Params = {
    "name": {"default": "slurm_acct_db"},
    "user": {"default": "slurm"},
    "owner": {"default": "slurm"},
    "password": {"no_log": True},
    "local": {"type": "bool", "default": True},
    "minimums": {"type": "dict", "default": {}},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import database

    account = (params["name"], params["user"], params["owner"], params["password"])
    return database.converge(*account, params["local"], params["minimums"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
