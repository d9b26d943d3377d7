"""Limits on what one user may take of a login host."""

from clustergen.services.spec import Context, Inputs, RoleSpec, drop_in, hosts_if


def _inputs(context: Context) -> Inputs:
    limits = context.site.cluster.login_limits
    return Inputs(
        {"login_limits_cpus": limits.cpus or 0, "login_limits_mebibytes": int(limits.memory or 0)},
        [drop_in(unit)._replace(item=unit) for unit in ("user-.slice", "user-0.slice")],
    )


SERVICE = RoleSpec(
    "login_limits",
    group="slurm_limited",
    part="users",
    subject="the users' limits on the login host",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.login_limits.is_on, "slurm_login"),
    field="login_limits",
)
