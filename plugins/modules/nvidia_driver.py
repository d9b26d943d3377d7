#!/usr/bin/python
from __future__ import annotations

from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: nvidia_driver
short_description: Install the NVIDIA driver without ending a job
description:
  - A driver that fits stays, however it came. Otherwise the module picks one version
    of the whole set of packages, replaces the other kind of modules in the same transaction,
    holds the packages, checks the DKMS build and reloads the modules. It looks for jobs
    before each of these steps. Under Secure Boot, Ubuntu gets its signed modules.
  - It needs the Python package C(nvidia-ml-py) on the control machine.
options:
  version:
    description: A branch or a version. By default, any that is there.
    type: str
  modules:
    description: The kind of kernel modules. By default, whichever is there.
    type: str
    choices: [open, proprietary]
  new_modules:
    description: The kind to install.
    type: str
    choices: [open, proprietary]
    default: proprietary
  cuda:
    description: The version of a CUDA toolkit to add.
    type: str
  fabric_manager:
    description: Add Fabric Manager at the driver's version. A host with an NVSwitch on its bus
      gets it in any case, and one with NVLink 5 also gets nvlsm.
    type: bool
    default: false
  first_branch:
    description: Without O(version), install no branch before this one.
    type: int
  last_branch:
    description: Without O(version), install no branch after this one.
    type: int
  may_install:
    description: If false, the task fails where it would have to install the driver.
    type: bool
    default: true
  may_reboot:
    description: Return RV(reboot), and do not fail, if the new modules do not load.
    type: bool
    default: false
  rebooted:
    description: The host was just rebooted for this driver.
    type: bool
    default: false
  accept_job_loss:
    description: Go on though jobs run on the node.
    type: bool
    default: false
  digest:
    description: For the receipt.
    type: str
    default: ''
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Install branch 550
  clustergen.slurm.nvidia_driver:
    version: '550'
"""

RETURN = """
changes:
  description: What changed, or would change in check mode.
  type: list
  elements: str
  returned: success
reboot:
  description: Whether to reboot the host, and then run the module again with O(rebooted).
  type: bool
  returned: success
"""

ARGUMENTS: Params = {
    "version": {},
    "modules": {"choices": ["open", "proprietary"]},
    "new_modules": {"choices": ["open", "proprietary"], "default": "proprietary"},
    "cuda": {},
    "fabric_manager": {"type": "bool", "default": False},
    "first_branch": {"type": "int"},
    "last_branch": {"type": "int"},
    "may_install": {"type": "bool", "default": True},
    "may_reboot": {"type": "bool", "default": False},
    "rebooted": {"type": "bool", "default": False},
    "accept_job_loss": {"type": "bool", "default": False},
    "digest": {"default": ""},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.hardware.driver import installation
    from clustergen.host.spec.driver import DriverSpec

    return installation.converge(
        DriverSpec(*(params[field] for field in DriverSpec._fields)),
        digest=params["digest"],
        may_install=params["may_install"],
        spared=None if params["accept_job_loss"] else [],
        may_reboot=params["may_reboot"],
        rebooted=params["rebooted"],
        dry_run=check_mode,
    )


def main() -> None:
    run_module(ARGUMENTS, converge)


if __name__ == "__main__":
    main()
