"""Prometheus, with its targets and its alerting rules."""

from collections.abc import Iterator

from clustergen.model.cluster import reachable_names
from clustergen.model.loader import Site
from clustergen.services import slurm_backup
from clustergen.services.spec import Context, Groups, Inputs, RoleSpec, Situation, Template, drop_in
from clustergen.steps import Step, closing

_EXPORTER_PORT = 9100


def _stale_backups(context: Context) -> dict[str, int]:
    """After how many seconds each kind counts as stale."""
    backup, groups = context.site.cluster.backup, context.groups
    kinds = {"state": True, "database": groups["slurm_mariadb"], "copy": backup.copy_to}
    is_scheduled = groups[slurm_backup.SERVICE.group]
    return {k: 2 * backup.every for k, made in kinds.items() if made and is_scheduled}


def _inputs(context: Context) -> Inputs:
    site, monitoring = context.site, context.site.cluster.monitoring
    if not monitoring.has_metrics:  # with them, a site's own Prometheus can use the files too
        return Inputs()
    names = reachable_names(site.cluster)
    scraped = [(host, "node", _EXPORTER_PORT) for host in names]
    if monitoring.dcgm_port:
        gpu_hosts = (
            host for line in site.config.nodes if line.amount("gpu") for host in line.hosts
        )
        scraped += [(host, "dcgm", monitoring.dcgm_port) for host in gpu_hosts]
    targets = [
        {
            "targets": [
                f"[{names[host]}]:{port}" if ":" in names[host] else f"{names[host]}:{port}"
            ],
            "labels": {"job": job, "instance": host, "cluster": site.cluster.name},
        }
        for host, job, port in scraped
    ]
    files = ("slurm-targets.json", "slurm-alerts.yml", "prometheus.yml")
    own = [Template(name, f"/etc/prometheus/{name}", f"prometheus/{name}") for name in files]
    listen = monitoring.prometheus_listen
    return Inputs(
        {
            "prometheus_listen": f"[{listen}]:9090" if ":" in listen else f"{listen}:9090",
            "prometheus_targets": targets,
            "prometheus_idle_after": int(monitoring.idle_after),
            "prometheus_alerting": bool(site.cluster.alerts),
            "prometheus_backups": _stale_backups(context),
        },
        [*own, drop_in("prometheus.service")],
    )


def _hosts(site: Site, groups: Groups) -> list[str]:
    return [host for host in groups["slurm_managed"] if host == site.cluster.monitoring.prometheus]


def _steps(situation: Situation) -> Iterator[Step]:
    if situation.site.cluster.monitoring.prometheus_listen == "127.0.0.1":
        text = "Prometheus listens only on loopback (monitoring.prometheus_listen)"
        yield from closing(situation.still_open("prometheus"), text)


SERVICE = RoleSpec(
    "prometheus",
    group="slurm_prometheus",
    part="monitoring",
    subject="Prometheus",
    inputs=_inputs,
    hosts=_hosts,
    renders_without_hosts=True,
    restarts=True,
    access_limit=(drop_in("prometheus.service").path, "=127.0.0.1:"),
    steps=_steps,
    steps_rank=1,
)
