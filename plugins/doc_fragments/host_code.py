class ModuleDocFragment:
    DOCUMENTATION = """
author: The clustergen project
options:
  host_code_digest:
    description: The version of clustergen's host code. The action plugin sets it.
    type: str
  host_code_archive:
    description: That code, for a host that lacks it. The action plugin sets it.
    type: str
attributes:
  check_mode:
    description: Reports what would change, and changes nothing.
    support: full
  diff_mode:
    description: Shows the changes to files line by line with secrets hidden, and others in words.
    support: full
notes:
  - Run it as root, on a host with Python 3.9 or later.
  - A module that changes several things returns C(changes), a list of them in words.
  - A failure returns C(findings), each with a C(code), a C(message) and a C(fix).
"""
