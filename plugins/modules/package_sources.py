#!/usr/bin/python
from ..module_utils.host_code import Params, Reply, run_module

DOCUMENTATION = """
module: package_sources
short_description: Add a site's repositories, or Debian's non-free components
description:
  - Writes the repositories for apt or dnf, and prefers their packages to the distribution's.
    After a change it refreshes the package lists.
  - Preflight tries the same files in a scratch copy of the package manager's settings.
options:
  repositories:
    description: All of the site's repositories, each with C(name), C(url) and optionally
      C(suite), C(components) and the text of its C(key). An empty list removes them.
    type: list
    elements: dict
  non_free:
    description: Add contrib, non-free and non-free-firmware to the entries that give
      Debian's main. It does nothing on other distributions.
    type: bool
    default: false
extends_documentation_fragment: clustergen.slurm.host_code
"""

EXAMPLES = """
- name: Add the site's repository
  clustergen.slurm.package_sources:
    repositories:
      - name: slurm
        url: https://packages.example.org/slurm
        suite: ./
"""

ARGUMENTS: Params = {
    "repositories": {"type": "list", "elements": "dict"},
    "non_free": {"type": "bool", "default": False},
}


def converge(params: Params, check_mode: bool) -> Reply:
    from clustergen.host.system import sources

    texts: dict[str, str | None] = {**sources.component_files()} if params["non_free"] else {}
    if params["repositories"] is not None:
        unset = dict.fromkeys(("suite", "components", "key"))
        texts.update(sources.repository_files([{**unset, **one} for one in params["repositories"]]))
    return {"changed": sources.write(texts, check_mode)}


if __name__ == "__main__":
    run_module(ARGUMENTS, converge)
