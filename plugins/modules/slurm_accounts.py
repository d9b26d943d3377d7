#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_accounts
short_description: Manage the QOS, accounts and users in Slurm's database
description:
  - Changes the database by difference and reads it back. Usage is kept.
options:
  cluster:
    description: The cluster's name. It is added to the database if it is not there.
    type: str
    required: true
  entries:
    description: Each has a C(kind) (qos, account, user, coordinator, or group for a Unix
      group's members), a C(name), the C(account) of the last three, and C(values) by the field
      names of C(sacctmgr show). A parent comes before its children.
    type: list
    elements: dict
    default: []
  default_accounts:
    description: The default account of each user.
    type: dict
    default: {}
  prune:
    description: Remove the entries that are not named.
    type: bool
    default: false
  remove_former:
    description: Remove the entries that an earlier call named, and this one does not.
    type: bool
    default: false
  reset:
    description: From a plan, a line for each setting that was made by hand and is cleared.
    type: str
    default: ''
  accept_job_loss:
    description: Cancel the jobs of a user who is removed. Otherwise such a job stops the task.
    type: bool
    default: false
  before_slurmctld:
    description: Leave out limits on GPUs, which the database takes only once slurmctld
      has registered them.
    type: bool
    default: false
  planned:
    description: From a plan, a line for each entry that may change. The task fails if
      another one has to.
    type: str
  new_database:
    description: Give slurmctld's saved state this database's cluster ID.
    type: bool
    default: false
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Create an account with a user
  clustergen.slurm.slurm_accounts:
    cluster: ml
    entries:
      - kind: account
        name: vision
        values:
          Share: 60
      - kind: user
        name: user1
        account: vision
"""

ARGUMENTS: Params = {
    "cluster": {"required": True},
    "entries": {"type": "list", "elements": "dict", "default": []},
    "default_accounts": {"type": "dict", "default": {}},
    "prune": {"type": "bool", "default": False},
    "remove_former": {"type": "bool", "default": False},
    "reset": {"default": ""},
    "accept_job_loss": {"type": "bool", "default": False},
    "before_slurmctld": {"type": "bool", "default": False},
    "planned": {},
    "new_database": {"type": "bool", "default": False},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import accounts
    from clustergen.host.spec.associations import Associations, entry_of

    entries = list(map(entry_of, params["entries"]))
    return accounts.converge(
        Associations(params["cluster"], entries, params["default_accounts"]),
        early=params["before_slurmctld"],
        dry_run=check_mode,
        options=accounts.Options(*(params[name] for name in accounts.Options._fields)),
        accept_job_loss=params["accept_job_loss"],
    )


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
