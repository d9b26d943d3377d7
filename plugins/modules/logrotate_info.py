#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: logrotate_info
short_description: Find the logs that no rule of logrotate covers
description:
  - logrotate refuses a log that two rules name. The rules in C(/etc/logrotate.d/clustergen)
    do not count.
options:
  logs:
    description: The path of each daemon's log, by the daemon's name.
    type: dict
    required: true
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Find the logs that need a rule
  clustergen.slurm.logrotate_info:
    logs:
      slurmd: /var/log/slurm/slurmd.log
"""

RETURN = """
unrotated:
  description: The daemon of each log that has no rule, by the log's path.
  type: dict
  returned: success
"""

ARGUMENTS: Params = {"logs": {"type": "dict", "required": True}}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import logrotate

    return {"unrotated": logrotate.unrotated(params["logs"])}


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
