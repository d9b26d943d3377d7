"""The key with which Slurm signs and verifies the REST API's tokens."""

from clustergen.model.loader import Site
from clustergen.services.spec import Context, Groups, Inputs, RoleSpec


def _inputs(context: Context) -> Inputs:
    return Inputs(
        {"auth_jwt_owner": context.site.config.settings.text("SlurmUser", "root")},
        untracked={"auth_jwt_key_host": context.site.cluster.acting_controller},
    )


def _hosts(site: Site, groups: Groups) -> list[str]:
    verifiers = [*groups["slurm_controllers"], *groups["slurm_database"]]
    return verifiers if site.cluster.rest_api_host else []


SERVICE = RoleSpec(
    "auth_jwt",
    group="slurm_jwt",
    part="slurm",
    subject="the key of the REST API's tokens",
    inputs=_inputs,
    hosts=_hosts,
    restarts=True,
    field="rest_api",
    key="jwt",
    slurm_keys=("AuthAltTypes", "AuthAltParameters"),
    goes_with_slurm_conf=True,
    slurm_part="slurm_jwt",
)
