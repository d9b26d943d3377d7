#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_backup
short_description: Make, verify or restore a backup of Slurm's state or database
description:
  - The folder and the cluster's name come from C(/etc/clustergen/site.json). A restore
    first backs up what it replaces; stop slurmctld on every controller before it.
options:
  state:
    description: What to do.
    type: str
    choices: [made, verified, state_restored, database_restored]
    required: true
  path:
    description: The backup to verify or restore.
    type: path
  label:
    description: A backup with a label stays until you delete it.
    type: str
    choices: ['', before-upgrade, before-restore]
    default: ''
  keys_in_use:
    description: The keys that the hosts have now, each as munge, slurm or jwt, a colon and the
      SHA-256 of its file. A key of the backup comes back only if it is among them, or none of
      its kind is. By default, this host's own keys stay.
    type: list
    elements: str
  jobs_on_nodes:
    description: By node, the ids of the jobs that it runs now. Where no database can tell, a
      job that the backup shows as running is cancelled if its node is listed here without it.
    type: dict
    default: {}
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Back up before an upgrade
  clustergen.slurm.slurm_backup:
    state: made
    label: before-upgrade
"""

RETURN = """
files:
  description: The backups that were made.
  type: list
  elements: str
  returned: success
"""

ARGUMENTS: Params = {
    "state": {
        "choices": ["made", "verified", "state_restored", "database_restored"],
        "required": True,
    },
    "path": {"type": "path"},
    "label": {"choices": ["", "before-upgrade", "before-restore"], "default": ""},
    "keys_in_use": {"type": "list", "elements": "str", "no_log": False},
    "jobs_on_nodes": {"type": "dict", "default": {}},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.agents import backups, restores

    state, path = params["state"], params["path"]
    if state == "verified":
        return restores.verify(path, check_mode)
    if check_mode:
        return {"changed": True, "changes": [f"restore {path}" if path else "make a backup"]}
    if state == "made":
        return backups.make(params["label"])
    if state == "state_restored":
        return restores.restore_state(path, params["keys_in_use"], params["jobs_on_nodes"])
    return restores.restore_database(path)


if __name__ == "__main__":
    run_module(
        ARGUMENTS,
        converge,
        required_if=[("state", state, ["path"]) for state in ARGUMENTS["state"]["choices"][1:]],
    )
