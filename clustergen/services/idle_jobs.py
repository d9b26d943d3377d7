"""The service that warns of jobs whose GPUs sit idle, and cancels them if it is told to."""

from clustergen.model.values import Duration
from clustergen.services.spec import Context, Inputs, RoleSpec, hosts_if, own_unit


def _inputs(context: Context) -> Inputs:
    stated = context.site.cluster.idle_jobs or ()
    rules = {name: int(value) if isinstance(value, Duration) else value for name, value in stated}
    return Inputs({"idle_jobs_rules": rules}, [own_unit("clustergen-idle-jobs.service")])


SERVICE = RoleSpec(
    "idle_jobs",
    group="slurm_idle_watchers",
    part="monitoring",
    subject="the watch for idle jobs",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.idle_jobs, "slurm_controllers"),
    restarts=True,
    runs_host_code=True,
    field="idle_jobs",
)
