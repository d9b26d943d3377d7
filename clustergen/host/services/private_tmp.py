"""The folder that holds the jobs' private /tmp on a node."""

import os
from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import Finding, error
from clustergen.host.services import Withdrawal


def health(folder: str) -> Iterator[Finding]:
    if Path(folder).exists() and not os.access(folder, os.W_OK):
        message = f"{folder} cannot be written, so no job can start"
        yield error("mount-unusable", message, "repair its disk, or change private_tmp.dir")


WITHDRAWAL = Withdrawal(owns_files=True, slurm_plugin="/tmpfs")
