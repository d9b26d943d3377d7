"""Open MPI, which srun starts through PMIx."""

from clustergen.host.services import open_mpi as host_side
from clustergen.services.spec import Checks, Context, Expression, Inputs, RoleSpec, hosts_if


def _inputs(context: Context) -> Inputs:
    group = "slurm_login" if context.groups["slurm_login"] else "slurm_controllers"
    return Inputs({"open_mpi_compiles": Expression(f"inventory_hostname in groups.{group}")})


SERVICE = RoleSpec(
    "open_mpi",
    group="slurm_mpi",
    part="slurm",
    subject="Open MPI",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.mpi),
    field="mpi",
    checks=Checks(lambda context: None, host_side.has_pmix, host_side.has_pmix),
    slurm_keys=["MpiDefault"],
    goes_with_slurm_conf=True,
)
