"""The key of auth/slurm, which takes munge's place."""

from clustergen.host.services import auth_slurm as host_side
from clustergen.services.spec import Checks, Context, Inputs, RoleSpec, hosts_if


def _inputs(context: Context) -> Inputs:
    return Inputs(
        {"auth_slurm_owner": context.site.config.settings.text("SlurmUser", "root")},
        untracked={"auth_slurm_key_host": context.site.cluster.acting_controller},
    )


SERVICE = RoleSpec(
    "auth_slurm",
    group="slurm_keyed",
    part="slurm",
    subject="the key of auth/slurm",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.slurm.auth == "slurm"),
    restarts=True,
    field="slurm.auth",
    checks=Checks(lambda context: None, health=host_side.health),
    key="slurm",
    goes_with_slurm_conf=True,
)
