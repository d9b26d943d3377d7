"""slurmrestd, the daemon of Slurm's REST API."""

from clustergen.host.services import slurmrestd as host_side
from clustergen.services.spec import Checks, Context, Inputs, RoleSpec, drop_in, variables_of
from clustergen.steps import Action


def _settings(context: Context) -> host_side.Settings:
    api, hosts = context.site.cluster.rest_api, context.site.config.settings.all("SlurmctldHost")
    return host_side.Settings(api.endpoint if api else "", [host.value for host in hosts])


def _inputs(context: Context) -> Inputs:
    return Inputs(variables_of("slurmrestd", _settings(context)), [drop_in("slurmrestd.service")])


SERVICE = RoleSpec(
    "slurmrestd",
    group="slurm_rest_api",
    part="slurm",
    subject="slurmrestd",
    inputs=_inputs,
    hosts=lambda site, groups: filter(None, [site.cluster.rest_api_host]),
    restarts=True,
    field="rest_api",
    checks=Checks(_settings, health=host_side.health),
    slurm_part="slurmrestd",
    after_an_upgrade=Action.RESTART,
)
