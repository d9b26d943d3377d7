"""Rootless Podman, set up for jobs."""

from clustergen.host.services import podman as host_side
from clustergen.services.spec import Checks, Context, Inputs, RoleSpec, Template, hosts_if


def _inputs(context: Context) -> Inputs:
    wrapper = Template("podman", "/usr/local/bin/podman", "podman")
    return Inputs(templates=[wrapper])


SERVICE = RoleSpec(
    "podman",
    group="slurm_podman",
    part="users",
    subject="Podman",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.containers.podman, "slurm_compute"),
    field="containers.podman",
    checks=Checks(lambda context: None, host_side.needs, host_side.health),
)
