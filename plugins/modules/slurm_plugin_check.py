#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: slurm_plugin_check
short_description: Check that the installed Slurm has the plugins that the cluster needs
description:
  - Without its NVML plugin, slurmd would start and register no GPU.
options:
  cgroups:
    description: Require the plugin for this host's version of cgroups.
    type: bool
    default: true
  nvml:
    description: Require the plugin for C(AutoDetect=nvml).
    type: bool
    default: false
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Check Slurm's plugins
  clustergen.slurm.slurm_plugin_check:
    nvml: true
"""

ARGUMENTS: Params = {
    "cgroups": {"type": "bool", "default": True},
    "nvml": {"type": "bool", "default": False},
}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.probes import preflight

    return preflight.require_plugins(params["cgroups"], params["nvml"])


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
