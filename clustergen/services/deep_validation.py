"""The schedule of the deep tests."""

from clustergen.host.spec import deep_plan
from clustergen.model.lowering.deep_plan import deep_plan_of
from clustergen.services.spec import Context, Inputs, RoleSpec, Template, hosts_if, own_unit


def _inputs(context: Context) -> Inputs:
    cluster = context.site.cluster
    plan, _ = deep_plan_of(cluster, context.site.config)
    return Inputs(
        {
            "deep_validation_schedule": cluster.health.deep.schedule,
            "deep_validation_plan": plan.to_json(),
        },
        [
            Template("deep-validation.json", deep_plan.PATH, "deep-validation.json"),
            *map(
                own_unit, ("clustergen-deep-validation.service", "clustergen-deep-validation.timer")
            ),
        ],
    )


SERVICE = RoleSpec(
    "deep_validation",
    group="slurm_deep_validation",
    part="upkeep",
    subject="the schedule of the deep tests",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.health.deep.schedule, "slurm_primary"),
)
