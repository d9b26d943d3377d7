#!/usr/bin/python
import os

from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: clustergen_host_info
short_description: Report the distribution, the installed packages and the roles' receipts
description:
  - Reads in one round trip what every role needs to know of a host. It fails on a distribution
    that the roles do not know.
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Look at the host
  clustergen.slurm.clustergen_host_info:
"""

RETURN = """
distribution:
  description: Debian, Ubuntu or RedHat, as the roles' variable files are called.
  type: str
  returned: success
hostname:
  description: What C(hostname -s) prints.
  type: str
  returned: success
admins:
  description: Root, the user as whom Ansible has logged in, and the members of sudo and wheel.
  type: list
  elements: str
  returned: success
packages:
  description: The names of the installed packages, separated by spaces.
  type: str
  returned: success
dpkg_interrupted:
  description: Whether an installation was cut short.
  type: bool
  returned: success
selinux:
  description: Whether SELinux is enforcing or permissive.
  type: bool
  returned: success
python:
  description: A program that runs Ansible's modules sooner than Python itself, as it keeps their
    compiled code. It is empty if the collection's version of the host code is not installed.
  type: str
  returned: success
receipts:
  description: The digest in each role's receipt, for the roles whose files, packages
    and units are still as the receipt says.
  type: dict
  returned: success
"""

ARGUMENTS: Params = {}


def report(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import distribution, host_code, packages, receipts, users

    host, manager = distribution.current(), packages.manager()
    return {
        "distribution": host.name,
        "hostname": os.uname().nodename.partition(".")[0],
        "admins": users.admins(),
        "packages": " ".join(manager.installed(["*"])),
        "dpkg_interrupted": manager.was_interrupted(),
        "selinux": distribution.has_selinux(),
        "python": host_code.python_for_ansible(params["host_code_digest"]),
        "receipts": {role: r.digest for role, r in receipts.with_drift().items() if not r.drift},
        # With this, `ansible.builtin.package` need not gather facts.
        "ansible_facts": {"pkg_mgr": host.values["system"]["manager"]},
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, report, changes_host=False)
