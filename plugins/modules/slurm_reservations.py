#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_reservations
short_description: Make, change and delete reservations
description:
  - Only those that this module made are changed or deleted, and none that a job still uses is
    deleted. Jobs that run on the nodes run on.
options:
  reservations:
    description: By name. Each has C(start) and C(end) in the controller's time, and may have
      C(nodes), C(users), C(accounts), C(repeat) and C(maintenance).
    type: dict
    required: true
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Keep jobs out of the power work
  clustergen.slurm.slurm_reservations:
    reservations:
      power: {start: '2027-01-31T08:00:00', end: '2027-01-31T12:00:00', maintenance: true}
"""

ARGUMENTS: Params = {"reservations": {"type": "dict", "required": True}}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import reservations

    return reservations.converge(params["reservations"], check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
