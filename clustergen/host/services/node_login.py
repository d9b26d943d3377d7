"""pam_slurm_adopt on a node."""

from clustergen.host.core.programs import run
from clustergen.host.services import Leaving, Withdrawal
from clustergen.host.system import distribution, pam


def _let_everyone_in(leaving: Leaving) -> None:
    pam.converge(None, (), leaving.dry_run)
    if distribution.has_selinux() and not leaving.dry_run:
        run("semodule", "--remove", "clustergen_slurm_adopt", timeout=600)


# Without slurmd, pam_slurm_adopt would keep every user out of the host for good.
WITHDRAWAL = Withdrawal(leaves_with_the_host=True, before=_let_everyone_in)
