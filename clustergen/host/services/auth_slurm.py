"""auth/slurm on a host."""

import socket
from collections.abc import Iterator

from clustergen.findings import Finding, error
from clustergen.host.services import Withdrawal
from clustergen.host.slurm.slurmd_program import SACK_SOCKET


def health(settings: None) -> Iterator[Finding]:
    if not SACK_SOCKET.exists():
        return
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(str(SACK_SOCKET)):
            message = f"nothing answers on {SACK_SOCKET}, so jobs here get no credentials"
            fix = "restart slurmd or sackd; running `slurmd -G` by hand has this effect"
            yield error("service-down", message, fix)


WITHDRAWAL = Withdrawal(owns_files=True, slurm_plugin="auth/slurm")
