#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: nvidia_kernel_modules
short_description: Have a node run on the NVIDIA modules that were installed, without ending a job
description:
  - The role nvidia_driver calls it once for each state, in their order.
options:
  state:
    description: V(changing) notes O(version), so that an interrupted change is finished later.
      V(built) checks that the running kernel has the modules. V(reloaded) unloads the old ones,
      unless a job runs. V(running) checks that the new ones drive a GPU, and loads the site's own
      modules, such as nvidia_peermem, again.
    type: str
    choices: [changing, built, reloaded, running]
    required: true
  wanted:
    description: The driver, by the variables of the role nvidia_driver without their prefix.
    type: dict
    default: {}
  version:
    description: The whole version that is being installed.
    type: str
  signed:
    description: The modules come signed, and DKMS does not build them.
    type: bool
    default: false
  complaint:
    description: What the package manager has said if it has failed. V(built) then names the cause.
    type: str
    default: ''
  may_reboot:
    description: Return RV(reboot), and do not fail, if the new modules do not load.
    type: bool
    default: false
  accept_job_loss:
    description: Go on though jobs run on the node.
    type: bool
    default: false
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Load the new modules
  clustergen.slurm.nvidia_kernel_modules:
    state: reloaded
"""

RETURN = """
reboot: {type: bool, returned: success, description: The new modules need a reboot.}
"""

ARGUMENTS: Params = {
    "state": {"choices": ["changing", "built", "reloaded", "running"], "required": True},
    "wanted": {"type": "dict", "default": {}},
    "version": {},
    "signed": {"type": "bool", "default": False},
    "complaint": {"default": ""},
    "may_reboot": {"type": "bool", "default": False},
    "accept_job_loss": {"type": "bool", "default": False},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.hardware.driver import kernel_modules
    from clustergen.host.spec.driver import DriverSpec

    wanted, state = DriverSpec.of_a_role(params["wanted"]), params["state"]
    spared: list[str] | None = None if params["accept_job_loss"] else []
    work = {
        "changing": lambda: kernel_modules.begin(params["version"]),
        "built": lambda: kernel_modules.require_built(params["signed"], params["complaint"]),
        "reloaded": lambda: kernel_modules.reload(wanted, spared, params["may_reboot"]),
        "running": lambda: kernel_modules.finish(wanted),
    }[state]
    return {"changed": state in ("changing", "reloaded"), "reboot": not check_mode and bool(work())}


if __name__ == "__main__":
    run_module(ARGUMENTS, converge, required_if=[("state", "changing", ["version"])])
