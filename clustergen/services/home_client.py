"""The mount of the homes."""

from clustergen.model.cluster import reachable_names
from clustergen.model.loader import Site
from clustergen.services.spec import Context, Groups, Inputs, RoleSpec, Template, mount_unit


def _hosts(site: Site, groups: Groups) -> list[str]:
    home = site.cluster.home
    return [host for host in groups["slurm_managed"] if host != home.server] if home else []


def _inputs(context: Context) -> Inputs:
    home = context.site.cluster.home
    assert home
    server = reachable_names(context.site.cluster).get(home.server, home.server)
    variables = {
        "home_client_server": f"[{server}]" if ":" in server else server,
        "home_client_path": home.path,
        "home_client_export": home.export or home.path,
    }
    path = f"/etc/systemd/system/{mount_unit(home.path)}"
    return Inputs(variables, [Template("home.mount", path, "units/home.mount")])


SERVICE = RoleSpec(
    "home_client",
    group="slurm_home_clients",
    part="users",
    subject="the mount of the homes",
    inputs=_inputs,
    hosts=_hosts,
    restarts=True,
)
