"""The roles of what users meet when they log in: access to the nodes, and environment modules."""

from clustergen.model.loader import Site
from clustergen.rendering.roles.spec import Context, Groups, Inputs, RoleSpec, Template


def _guarded_hosts(site: Site, groups: Groups) -> list[str]:
    nodes = [host for host in groups["slurm_compute"] if host not in groups["slurm_services"]]
    return nodes if site.cluster.node_login_needs_job else []


def _node_login(context: Context) -> Inputs:
    cluster, login = context.site.cluster, context.site.cluster.node_login
    admins = [*login.admins, *filter(None, [cluster.ssh.user])]
    variables = {"node_login_admins": admins, "node_login_admin_groups": login.admin_groups}
    policy = Template(
        "clustergen_slurm_adopt.cil", "{__node_login_selinux_module}", needs="selinux"
    )
    return Inputs(variables, [policy])


def _lmod(context: Context) -> Inputs:
    modules = context.site.cluster.modules
    if not modules:
        return Inputs()
    templates = [
        Template("module.lua", f"{{__lmod_folder}}/{name}.lua", f"modulefiles/{name}.lua", name)
        for name in modules
    ]
    variables = {"lmod_modules": {name: module.model_dump() for name, module in modules.items()}}
    return Inputs(variables, [*templates, Template("modules.sh", "{__lmod_profile}", "modules.sh")])


SPECS = (
    RoleSpec(
        "node_login",
        group="slurm_guarded",
        part="users",
        subject="pam_slurm_adopt",
        inputs=_node_login,
        hosts=_guarded_hosts,
    ),
    RoleSpec(
        "lmod",
        group="slurm_module_hosts",
        part="users",
        subject="the modules",
        inputs=_lmod,
        hosts=lambda site, groups: groups["slurm_managed"] if site.cluster.modules else [],
    ),
)
