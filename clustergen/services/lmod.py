"""Lmod, and the site's environment modules."""

from clustergen.services.spec import Context, Inputs, RoleSpec, Template, hosts_if


def _inputs(context: Context) -> Inputs:
    modules = context.site.cluster.modules
    templates = [
        Template("module.lua", f"{{__lmod_folder}}/{name}.lua", f"modulefiles/{name}.lua", name)
        for name in modules
    ]
    variables = {"lmod_modules": {name: module.model_dump() for name, module in modules.items()}}
    return Inputs(variables, [*templates, Template("modules.sh", "{__lmod_profile}", "modules.sh")])


SERVICE = RoleSpec(
    "lmod",
    group="slurm_module_hosts",
    part="users",
    subject="the modules",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.modules),
)
