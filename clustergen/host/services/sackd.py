"""sackd on a host."""

from clustergen.host.services import Withdrawal

WITHDRAWAL = Withdrawal(
    owns_files=True, owns_units=True, slurm_plugin="auth/slurm", leaves_with_the_host=True
)
