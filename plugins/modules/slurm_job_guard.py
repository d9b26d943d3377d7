#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_job_guard
short_description: Stop the play if the next step could end a job
description:
  - With O(step), it looks for jobs on this node itself, which works while slurmd and
    slurmctld are away. With O(files), it asks this host's slurmctld whether any job exists,
    if the files would change.
options:
  step:
    description: What is about to be done, in words for the error message.
    type: str
  spared:
    description: The IDs of jobs that are known to survive O(step).
    type: list
    elements: str
    default: []
  files:
    description: The new text of each of Slurm's files, by its path.
    type: dict
  accept_job_loss:
    description: Go on though there are jobs.
    type: bool
    default: false
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Check that no job runs on the node
  clustergen.slurm.slurm_job_guard:
    step: rebooting this node
"""

RETURN = """
changing:
  description: With O(files), whether they differ from those that the controller runs
    on.
  type: bool
  returned: success
"""

ARGUMENTS: Params = {
    "step": {},
    "spared": {"type": "list", "elements": "str", "default": []},
    "files": {"type": "dict"},
    "accept_job_loss": {"type": "bool", "default": False},
}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.slurm import controller
    from clustergen.host.system import job_guard

    if params["files"] is not None:
        return controller.guard(params["files"], params["accept_job_loss"])
    spared = None if params["accept_job_loss"] else params["spared"]
    return job_guard.refuse_under_jobs(params["step"], spared)


if __name__ == "__main__":
    run_module(
        ARGUMENTS,
        report,
        required_one_of=[("step", "files")],
        mutually_exclusive=[("step", "files")],
        changes_host=False,
    )
