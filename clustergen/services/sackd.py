"""sackd, which gives auth/slurm's credentials on a host that runs no other daemon of Slurm."""

from clustergen.model.loader import Site
from clustergen.services.spec import Groups, RoleSpec
from clustergen.steps import Action


def _hosts(site: Site, groups: Groups) -> list[str]:
    daemons = {*groups["slurm_controllers"], *groups["slurm_database"], *groups["slurm_compute"]}
    keyed = groups["slurm_managed"] if site.cluster.slurm.auth == "slurm" else []
    return [host for host in keyed if host not in daemons]


SERVICE = RoleSpec(
    "sackd",
    group="slurm_sackd",
    part="slurm",
    subject="sackd",
    hosts=_hosts,
    restarts=True,
    field="slurm.auth",
    goes_with_slurm_conf=True,
    slurm_part="sackd",
    after_an_upgrade=Action.RESTART,
)
