"""The sampler, which measures each job's use of its GPUs."""

from clustergen.services.spec import Context, Inputs, RoleSpec, hosts_if, own_unit


def _inputs(context: Context) -> Inputs:
    cluster = context.site.cluster
    variables = {
        "gpu_sampler_metrics_dir": cluster.monitoring.metrics_dir or "",
        "gpu_sampler_idle_warning": int(cluster.idle_jobs.warn_after) if cluster.idle_jobs else 0,
    }
    return Inputs(variables, [own_unit("clustergen-sampler.service")], reads=["site.json"])


SERVICE = RoleSpec(
    "gpu_sampler",
    group="slurm_sampled",
    part="monitoring",
    subject="the GPU sampler",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.monitoring.sampler, "slurm_gpu"),
    restarts=True,
    runs_host_code=True,
)
