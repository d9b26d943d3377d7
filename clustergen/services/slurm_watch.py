"""The watcher, which sends notices of jobs and nodes, and writes metrics of the daemons."""

from clustergen.host.spec import settings
from clustergen.host.system import addresses
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site
from clustergen.services.spec import (
    Context,
    Groups,
    Inputs,
    RoleSpec,
    Secret,
    own_unit,
    serving_controllers,
)


def _hosts(site: Site, groups: Groups) -> list[str]:
    is_wanted = site.cluster.monitoring.has_metrics or site.cluster.notices.has_webhook
    return serving_controllers(site, groups) if is_wanted else []


def _inputs(context: Context) -> Inputs:
    cluster, notices = context.site.cluster, context.site.cluster.notices
    daemons = {
        "controllers": cluster.controllers.names,
        "has_database": context.site.config.has_database,
    }
    return Inputs(
        {
            "slurm_watch_notifies": notices.has_webhook,
            "slurm_watch_allow_http": notices.allow_http,
            "slurm_watch_proxy": notices.webhook_proxy or "",
            "slurm_watch_daemons": daemons if cluster.alerts else {},
            "slurm_watch_shared": cluster.slurm.full_failover,
        },
        [own_unit("clustergen-watch.service")],
    )


def _check_address(address: str, cluster: Cluster) -> None:
    addresses.require_webhook(address, "notices", cluster.notices.allow_http)


SERVICE = RoleSpec(
    "slurm_watch",
    group="slurm_watcher",
    part="monitoring",
    subject="the watcher of jobs and nodes",
    inputs=_inputs,
    hosts=_hosts,
    restarts=True,
    runs_host_code=True,
    secrets=lambda cluster: [
        Secret("webhook", "notices.webhook", "webhook-address", _check_address)
    ],
    secret_file=settings.WEBHOOK_FILE,
)
