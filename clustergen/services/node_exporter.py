"""Prometheus's node exporter, which also serves clustergen's own metrics."""

from collections.abc import Iterator

from clustergen.host.system import addresses
from clustergen.host.wire import call
from clustergen.model.cluster import reachable_names
from clustergen.model.monitoring import ANY_SCRAPER
from clustergen.services.spec import Context, Inputs, RoleSpec, Situation, Template, hosts_if
from clustergen.steps import Step, closing

_DROP_IN = "/etc/systemd/system/prometheus-node-exporter.service.d/clustergen.conf"


def _inputs(context: Context) -> Inputs:
    monitoring, names = context.site.cluster.monitoring, reachable_names(context.site.cluster)
    scrapers = [*monitoring.scrapers, *filter(None, [names.get(monitoring.prometheus or "")])]
    resolved = call(addresses.of, [name for name in scrapers if name != ANY_SCRAPER])
    template = Template("clustergen.conf", _DROP_IN)
    return Inputs(
        {"node_exporter_scrapers": scrapers}, [template], host_values={"scrapers": resolved}
    )


def _steps(situation: Situation) -> Iterator[Step]:
    if ANY_SCRAPER not in situation.site.cluster.monitoring.scrapers:
        text = "the node exporter answers only its scraper (monitoring.scrapers)"
        yield from closing(situation.still_open("node_exporter"), text)


SERVICE = RoleSpec(
    "node_exporter",
    group="slurm_exporters",
    part="monitoring",
    subject="the node exporter",
    inputs=_inputs,
    hosts=hosts_if(lambda c: c.monitoring.has_metrics and not c.monitoring.textfile_dir),
    restarts=True,
    access_limit=(_DROP_IN, "IPAddressDeny"),
    steps=_steps,
    steps_rank=2,
)
