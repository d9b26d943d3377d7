"""The handover between the primary controller and its backups."""

from clustergen.model.cluster import paired
from clustergen.services.spec import Context, Inputs, RoleSpec, hosts_if, own_unit


def _inputs(context: Context) -> Inputs:
    cluster, primary = context.site.cluster, context.groups["slurm_primary"][0]
    variables = {
        "controller_handover_primary": paired(cluster.hostnames).get(primary, primary),
        "controller_handover_state_dir": context.site.config.settings.text(
            "StateSaveLocation", "/var/spool"
        ),
    }
    units = ("clustergen-take-over.service", "clustergen-hand-over.service")
    return Inputs(variables, list(map(own_unit, units)))


SERVICE = RoleSpec(
    "controller_handover",
    group="slurm_handing_over",
    part="slurm",
    subject="the handover between the controllers",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.controllers.size > 1, "slurm_controllers"),
    restarts=True,
    runs_host_code=True,
)
