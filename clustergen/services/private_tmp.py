"""A /tmp and a /dev/shm of its own for each job."""

from collections.abc import Iterator

from clustergen import hostlist
from clustergen.host.services import private_tmp as host_side
from clustergen.host.spec import settings
from clustergen.services.spec import (
    Checks,
    Context,
    Inputs,
    RoleSpec,
    Situation,
    Template,
    hosts_if,
)
from clustergen.steps import Action, Step


def _inputs(context: Context) -> Inputs:
    folder = context.site.cluster.private_tmp_dir
    return Inputs(
        {"private_tmp_dir": folder, "private_tmp_shared": context.site.config.release >= "23.02"},
        [Template("job_container.conf", settings.JOB_CONTAINER_CONF, "job_container.conf")],
    )


def _drains(situation: Situation) -> Iterator[Step]:
    """A job's later steps would look for its /tmp in the new folder."""
    folder, due = situation.site.cluster.private_tmp_dir, set(situation.hosts_due("private_tmp"))
    nodes = tuple(
        host
        for host in situation.groups["slurm_compute"]
        if host in due
        if (text := situation.seen.hosts[host].texts.get(settings.JOB_CONTAINER_CONF))
        if f"BasePath={folder}" not in text.splitlines()
    )
    if nodes:
        yield Step(f"{hostlist.fold(nodes)}: the jobs' /tmp moves to {folder}", Action.DRAIN, nodes)


SERVICE = RoleSpec(
    "private_tmp",
    group="slurm_private_tmp",
    part="slurm",
    subject="the jobs' private /tmp",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.private_tmp_dir),
    field="private_tmp",
    checks=Checks(
        lambda context: context.site.cluster.private_tmp_dir or "", None, host_side.health
    ),
    slurm_keys=("JobContainerType", "NamespaceType"),
    goes_with_slurm_conf=True,
    shown_file=settings.JOB_CONTAINER_CONF,
    drains=_drains,
    restarts_slurmd=True,
)
