"""chrony, which gives all hosts one time. The primary controller serves the others."""

from clustergen.model.cluster import reachable_names
from clustergen.model.loader import Site
from clustergen.services.spec import Context, Groups, Inputs, RoleSpec, Template, hosts_if


def _chrony(servers: list[str], clients: list[str], receipt: str, name: str) -> Inputs:
    variables = {"chrony_servers": servers, "chrony_clients": clients, "__chrony_receipt": receipt}
    return Inputs(variables, [Template("chrony.conf", "{__chrony_file}", name)])


def _time_server(context: Context) -> Inputs:
    cluster = context.site.cluster
    _, *others = reachable_names(cluster).values()
    return _chrony([*cluster.time.servers], others, "time_server", "chrony-server.conf")


def _time_client(context: Context) -> Inputs:
    cluster = context.site.cluster
    primary, *_ = reachable_names(cluster).values()
    return _chrony([*cluster.time.servers, primary], [], "time_client", "chrony.conf")


def _time_clients(site: Site, groups: Groups) -> list[str]:
    others = [host for host in groups["slurm_managed"] if host not in groups["slurm_primary"]]
    return others if site.cluster.time.chrony else []


SERVICE = RoleSpec(
    "time_server",
    role="chrony",
    group="slurm_time_server",
    part="base",
    subject="chrony",
    inputs=_time_server,
    hosts=hosts_if(lambda cluster: cluster.time.chrony, "slurm_primary"),
    restarts=True,
)
CLIENT_SERVICE = SERVICE._replace(
    name="time_client", group="slurm_time_clients", inputs=_time_client, hosts=_time_clients
)
