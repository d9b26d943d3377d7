"""The timer that keeps the history of the cards and the nodes, and takes each repair further."""

from clustergen.host.spec.repairs import POLICY_PATH, Policy
from clustergen.model.health import Repair
from clustergen.services.spec import Context, Inputs, RoleSpec, Template, hosts_if, own_unit

_SPARE_SECONDS = 10


def _inputs(context: Context) -> Inputs:
    site = context.site
    bounds = site.cluster.repair or Repair(enabled=False)
    settle = (site.config.settings.number("HealthCheckInterval") or 0) + _SPARE_SECONDS
    limits = bounds.attempts, bounds.at_once, int(bounds.deadline), settle
    spared = sorted(site.cluster.servers.intersection(site.config.line_of))
    units = map(own_unit, ("clustergen-repair.service", "clustergen-repair.timer"))
    return Inputs(
        {"node_repair_policy": Policy(bounds.enabled, *limits, spared)._asdict()},
        [Template("repair.json", POLICY_PATH, "repair.json"), *units],
    )


SERVICE = RoleSpec(
    "node_repair",
    group="slurm_repair_keepers",
    part="upkeep",
    subject="the timer of the history and the repairs",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.slurm.health_mode != "off", "slurm_controllers"),
)
