"""The export of the homes over NFS."""

from clustergen.model.cluster import reachable_names
from clustergen.model.loader import Site
from clustergen.services.spec import Context, Groups, Inputs, RoleSpec, Template


def _hosts(site: Site, groups: Groups) -> list[str]:
    home = site.cluster.home
    return [home.server] if home and home.server in groups["slurm_managed"] else []


def _inputs(context: Context) -> Inputs:
    home, names = context.site.cluster.home, reachable_names(context.site.cluster)
    if not home:
        return Inputs()
    clients = [name for host, name in names.items() if host != home.server]
    exports = Template("slurm-home.exports", "/etc/exports.d/slurm-home.exports", "exports")
    return Inputs({"home_server_path": home.path, "home_server_clients": clients}, [exports])


SERVICE = RoleSpec(
    "home_server",
    group="slurm_home_server",
    part="users",
    subject="the export of the homes",
    inputs=_inputs,
    hosts=_hosts,
    renders_without_hosts=True,
    restarts=True,
)
