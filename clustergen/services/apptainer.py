"""Apptainer, where users submit jobs and where those run."""

from clustergen.host.services import apptainer as host_side
from clustergen.services.spec import Checks, RoleSpec, where_users_work

SERVICE = RoleSpec(
    "apptainer",
    group="slurm_apptainer",
    part="users",
    subject="Apptainer",
    hosts=lambda site, groups: (
        where_users_work(groups) if site.cluster.containers.apptainer else []
    ),
    field="containers.apptainer",
    checks=Checks(lambda context: None, host_side.needs, host_side.health),
)
