#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: clustergen_preflight
short_description: Check a host before anything on it is changed
description:
  - Checks the host's name, the names that it must resolve, UIDs, cgroups, Slurm's plugins,
    and whether the packages would install. It fails with all problems at once.
options:
  needs:
    description: What the cluster needs of every host, as C(clustergen render) writes
      it into the inventory.
    type: dict
    required: true
  hostname:
    description: The name that Slurm expects the host to have.
    type: str
    required: true
  groups:
    description: The host's inventory groups.
    type: list
    elements: str
    default: []
  driver:
    description: The NVIDIA driver that it should have, as C(clustergen render) writes it into the
      inventory.
    type: dict
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Check the host
  clustergen.slurm.clustergen_preflight:
    needs: '{{ preflight_needs }}'
    hostname: '{{ inventory_hostname }}'
    groups: '{{ group_names }}'
"""

RETURN = """
missing_packages:
  description: The packages that the roles will install.
  type: list
  elements: str
  returned: success
"""

ARGUMENTS: Params = {
    "needs": {"type": "dict", "required": True},
    "hostname": {"required": True},
    "groups": {"type": "list", "elements": "str", "default": []},
    "driver": {"type": "dict"},
}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.findings import Refused, has_errors
    from clustergen.host.probes import preflight
    from clustergen.host.spec.driver import DriverSpec
    from clustergen.host.spec.needs import Needs

    about = (
        params["hostname"],
        params["groups"],
        params["driver"] and DriverSpec(**params["driver"]),
    )
    findings, missing = preflight.examine(Needs(**params["needs"]), *about, upgrading=False)
    if has_errors(findings):
        raise Refused(*findings)
    return {"findings": [finding.to_json() for finding in findings], "missing_packages": missing}


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
