"""The timer that keeps budgets and last days in force."""

from clustergen.host.services import account_terms
from clustergen.host.slurm.budgets import TIMER_SECONDS
from clustergen.services.spec import Checks, Context, Inputs, RoleSpec, hosts_if, own_unit


def _inputs(context: Context) -> Inputs:
    units = [own_unit("clustergen-terms.service"), own_unit("clustergen-terms.timer")]
    return Inputs({"__account_terms_minutes": TIMER_SECONDS // 60}, units)


SERVICE = RoleSpec(
    "account_terms",
    group="slurm_terms_keepers",
    part="accounts",
    subject="the timer of the budgets and last days",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.has_terms, "slurm_controllers"),
    field="accounts.*",
    checks=Checks(lambda context: TIMER_SECONDS, health=account_terms.health),
)
