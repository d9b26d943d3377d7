"""An earlier release of clustergen, from this repository's history."""

import subprocess

from tests.support.sites import ROOT

RELEASED = "8540264"


def check_out(commit, folder):
    """Returns whether the history has it. `python -m clustergen` in that folder then runs it."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    if archive.returncode == 0:
        folder.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return archive.returncode == 0
