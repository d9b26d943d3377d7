"""Alertmanager, beside Prometheus."""

from clustergen.host.services import alertmanager as host_side
from clustergen.host.system import addresses
from clustergen.model.cluster import Cluster
from clustergen.services import mail_login, prometheus
from clustergen.services.spec import (
    Checks,
    Context,
    Inputs,
    RoleSpec,
    Secret,
    drop_in,
    hosts_if,
    variables_of,
)


def _settings(context: Context) -> host_side.Settings:
    alerts, mail = context.site.cluster.alerts, context.site.cluster.notices.mail
    assert alerts
    relay = mail.without_password() if mail and alerts.mail_to else {}
    return host_side.Settings(alerts.mail_to, relay, alerts.allow_http)


def _inputs(context: Context) -> Inputs:
    variables = variables_of("alertmanager", _settings(context))
    return Inputs(variables, [drop_in("prometheus-alertmanager.service")])


def _check_address(address: str, cluster: Cluster) -> None:
    allow_http = bool(cluster.alerts and cluster.alerts.allow_http)
    addresses.require_webhook(address, "monitoring.alerts", allow_http)


def _secrets(cluster: Cluster) -> list[Secret]:
    webhook = Secret("alert_webhook", "monitoring.alerts.webhook", check=_check_address)
    return (
        [webhook, mail_login.PASSWORD] if cluster.alerts and cluster.alerts.mail_to else [webhook]
    )


SERVICE = RoleSpec(
    "alertmanager",
    group="slurm_alertmanager",
    part="monitoring",
    subject="Alertmanager",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.alerts, prometheus.SERVICE.group),
    restarts=True,
    field="monitoring.alerts",
    checks=Checks(_settings, host_side.needs, host_side.health),
    secrets=_secrets,
    secret_file=host_side.WITHDRAWAL.secret_file,
)
