#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_package_info
short_description: List the packages that an upgrade of Slurm has to replace
description:
  - A host's parts of Slurm share their libraries, so all that are older or of another
    build are replaced at once.
options:
  names:
    description: The names of Slurm's packages by distribution, part and build, as C(clustergen
      render) writes them into the inventory.
    type: dict
    required: true
  build:
    description: Whose packages to go to.
    type: str
    choices: [distribution, schedmd]
    required: true
  release:
    description: The release to go to, such as V(24.11).
    type: str
    required: true
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Find the packages to replace
  clustergen.slurm.slurm_package_info:
    names: '{{ slurm_package_names }}'
    build: distribution
    release: '24.11'
"""

RETURN = """
to_replace:
  description: The packages to install or upgrade.
  type: list
  elements: str
  returned: success
held:
  description: Those of them on which the site has put an apt hold.
  type: list
  elements: str
  returned: success
"""

ARGUMENTS: Params = {
    "names": {"type": "dict", "required": True},
    "build": {"choices": ["distribution", "schedmd"], "required": True},
    "release": {"required": True},
}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import packages, slurm_packages

    names = slurm_packages.to_replace(params["names"], params["build"], params["release"])
    return {"to_replace": names, "held": [n for n in packages.manager().held() if n in names]}


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
