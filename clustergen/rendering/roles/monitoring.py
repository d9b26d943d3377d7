"""The roles that measure and report: exporter, sampler, watcher, Prometheus and alerts."""

from clustergen.host.spec import settings
from clustergen.model.loader import Site
from clustergen.rendering.host_files import mail_settings, metrics_dir, reachable_names
from clustergen.rendering.roles.spec import (
    Context,
    Groups,
    Inputs,
    RoleSpec,
    Template,
    drop_in,
    own_unit,
    secret,
    secret_variables,
)
from clustergen.rendering.roles.upkeep import serving_controllers

_EXPORTER_PORT = 9100


def _exporter_hosts(site: Site, groups: Groups) -> list[str]:
    monitoring = site.cluster.monitoring
    is_ours = monitoring.has_metrics and not monitoring.textfile_dir
    return [*groups["slurm_managed"]] if is_ours else []


def scrapers(site: Site) -> list[str]:
    own, names = site.cluster.monitoring.prometheus, reachable_names(site.cluster)
    return [*site.cluster.monitoring.scrapers, *([names[own]] if own in names else [])]


def _node_exporter(context: Context) -> Inputs:
    template = Template("clustergen.conf", settings.EXPORTER_DROP_IN)
    return Inputs({"node_exporter_scrapers": scrapers(context.site)}, [template])


def _gpu_sampler(context: Context) -> Inputs:
    if not context.groups["slurm_sampled"]:
        return Inputs()
    variables = {"gpu_sampler_metrics_dir": metrics_dir(context.site.cluster) or ""}
    return Inputs(variables, [own_unit("clustergen-sampler.service")], reads=["site.json"])


def _watcher_hosts(site: Site, groups: Groups) -> list[str]:
    is_wanted = site.cluster.monitoring.has_metrics or site.cluster.notices.has_webhook
    return serving_controllers(site, groups) if is_wanted else []


def _slurm_watch(context: Context) -> Inputs:
    if not context.groups["slurm_watcher"]:
        return Inputs()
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
        untracked=secret("slurm_watch_webhook", notices.webhook_file, notices.webhook_env),
    )


def _stale_backups(context: Context) -> dict[str, int]:
    """After how many seconds each kind counts as stale."""
    backup, groups = context.site.cluster.backup, context.groups
    kinds = {"state": True, "database": groups["slurm_mariadb"], "copy": backup.copy_to}
    return {k: 2 * backup.every for k, made in kinds.items() if made and groups["slurm_backed_up"]}


def _prometheus(context: Context) -> Inputs:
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


def _prometheus_hosts(site: Site, groups: Groups) -> list[str]:
    return [host for host in groups["slurm_managed"] if host == site.cluster.monitoring.prometheus]


def _alert_secrets(site: Site) -> list[str]:
    alerts = site.cluster.alerts
    return ["alert_webhook", *(["mail_password"] if alerts and alerts.mail_to else [])]


def _alertmanager(context: Context) -> Inputs:
    site, mail = context.site, context.site.cluster.notices.mail
    if not (alerts := site.cluster.alerts):
        return Inputs()
    relay = mail_settings(mail) if mail and alerts.mail_to else {}
    return Inputs(
        {
            "alertmanager_mail_to": alerts.mail_to,
            "alertmanager_relay": relay,
            "alertmanager_allow_http": alerts.allow_http,
        },
        [drop_in("prometheus-alertmanager.service")],
        untracked=secret_variables("alertmanager", site, _alert_secrets(site)),
    )


def _mail_login(context: Context) -> Inputs:
    site, mail = context.site, context.site.cluster.notices.mail
    variables = {
        "mail_login_owner": site.config.settings.text("SlurmUser", "root"),
        "__mail_login_relay": mail and mail_settings(mail),  # a new one is tried beforehand
    }
    return Inputs(variables, untracked=secret_variables("mail_login", site, ["mail_password"]))


def _mailing_hosts(site: Site, groups: Groups) -> list[str]:
    mail = site.cluster.notices.mail
    return [*groups["slurm_controllers"]] if mail and mail.user else []


SPECS = (
    RoleSpec(
        "node_exporter",
        group="slurm_exporters",
        part="monitoring",
        subject="the node exporter",
        inputs=_node_exporter,
        hosts=_exporter_hosts,
        restarts=True,
    ),
    RoleSpec(
        "gpu_sampler",
        group="slurm_sampled",
        part="monitoring",
        subject="the GPU sampler",
        inputs=_gpu_sampler,
        hosts=lambda site, groups: groups["slurm_gpu"] if site.cluster.monitoring.sampler else [],
        restarts=True,
        runs_host_code=True,
    ),
    RoleSpec(
        "slurm_watch",
        group="slurm_watcher",
        part="monitoring",
        subject="the watcher of jobs and nodes",
        inputs=_slurm_watch,
        hosts=_watcher_hosts,
        restarts=True,
        runs_host_code=True,
    ),
    RoleSpec(
        "prometheus",
        group="slurm_prometheus",
        part="monitoring",
        subject="Prometheus",
        inputs=_prometheus,
        hosts=_prometheus_hosts,
        restarts=True,
    ),
    RoleSpec(
        "alertmanager",
        group="slurm_alertmanager",
        part="monitoring",
        subject="Alertmanager",
        inputs=_alertmanager,
        hosts=lambda site, groups: _prometheus_hosts(site, groups) if site.cluster.alerts else [],
        restarts=True,
        field="monitoring.alerts",
        secret_file=settings.ALERTMANAGER_FILE,
        secrets=_alert_secrets,
    ),
    RoleSpec(
        "mail_login",
        group="slurm_mailing",
        part="monitoring",
        subject="the login to the mail relay",
        inputs=_mail_login,
        hosts=_mailing_hosts,
        field="notices.mail",
        secret_file=settings.MAIL_PASSWORD_FILE,
        secrets=lambda site: ["mail_password"],
    ),
)
