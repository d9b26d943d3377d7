#!/usr/bin/python
import base64

from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: clustergen_host_code
short_description: Install the code that the health check and the other services run
description:
  - Unpacks and compiles clustergen's host code under C(/usr/local/lib/clustergen), and
    writes the programs that start it, such as C(clustergen-health), into C(/usr/local/sbin).
  - The other modules use the installed copy if it is the collection's own version, and
    otherwise bring theirs along.
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Install clustergen's host code
  clustergen.slurm.clustergen_host_code:
"""

RETURN = """
python:
  description: A program that runs Ansible's modules sooner than Python itself, as it keeps their
    compiled code. It is empty if the collection's version of the host code is not installed.
  type: str
  returned: success
"""

ARGUMENTS: Params = {}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import host_code

    archive = base64.b64decode(params["host_code_archive"] or "")
    changes = host_code.install(params["host_code_digest"], archive, check_mode)
    return {**changes, "python": host_code.python_for_ansible(params["host_code_digest"])}


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
