#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: nvidia_driver_info
short_description: Find out whether the NVIDIA driver fits, and which packages would
description:
  - Changes nothing. It needs the Python package C(nvidia-ml-py) on the control machine.
options:
  about:
    description: V(driver) says whether the loaded one fits. V(choice) picks one version of the
      whole set of packages, with signed modules under Secure Boot where the system has them.
      V(installed) describes what is there of O(version).
    type: str
    choices: [driver, choice, installed]
    default: driver
  wanted:
    description: The driver, by the variables of the role nvidia_driver without their prefix.
    type: dict
    default: {}
  version:
    description: The version that V(choice) has answered with.
    type: str
  may_install:
    description: If false, the task fails where the driver would have to be installed.
    type: bool
    default: true
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Choose the packages of branch 550
  clustergen.slurm.nvidia_driver_info:
    about: choice
    wanted: {version: '550'}
"""

RETURN = """
must_install: {type: bool, returned: driver, description: No driver that fits is loaded.}
is_unfinished: {type: bool, returned: driver, description: A change was interrupted.}
is_managed: {type: bool, returned: driver, description: The driver is not just the site's own.}
version: {type: str, returned: choice, description: The driver's whole version.}
packages: {type: list, returned: choice and installed, description: The driver's packages.}
is_signed: {type: bool, returned: choice, description: DKMS need not build the modules.}
other_fabric_managers: {type: list, returned: choice, description: Those of other branches.}
other_modules: {type: list, returned: choice, description: Installed modules of another kind.}
holds_to_release: {type: list, returned: choice, description: Those on the driver that goes.}
other_holds: {type: list, returned: choice, description: The site's own holds.}
holds: {type: list, returned: installed, description: All packages that are held.}
units: {type: list, returned: installed, description: The driver's daemons that this node needs.}
start_without_persistence: {type: str, returned: installed, description: The unit's ExecStart.}
has_nvlink_5: {type: bool, returned: installed, description: Fabric Manager needs nvlsm here.}
"""

ARGUMENTS: Params = {
    "about": {"choices": ["driver", "choice", "installed"], "default": "driver"},
    "wanted": {"type": "dict", "default": {}},
    "version": {},
    "may_install": {"type": "bool", "default": True},
}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.hardware.driver import installation
    from clustergen.host.spec.driver import DriverSpec

    wanted = DriverSpec.of_a_role(params["wanted"])
    if params["about"] == "choice":
        return installation.choose(wanted, check_mode)
    if params["about"] == "installed":
        return installation.installed(wanted, params["version"])
    return installation.survey(wanted, params["may_install"])


if __name__ == "__main__":
    run_module(
        ARGUMENTS, report, changes_host=False, required_if=[("about", "installed", ["version"])]
    )
