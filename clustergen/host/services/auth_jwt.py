"""The key of the REST API's tokens on a host."""

from clustergen.host.services import Withdrawal

WITHDRAWAL = Withdrawal(owns_files=True, slurm_plugin="auth/jwt")
