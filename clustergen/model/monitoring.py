"""What watches the cluster, and whom it tells. All of it is opt-in."""

import ipaddress
from typing import Annotated

from pydantic import Field

from clustergen.findings import Json
from clustergen.model import values as v
from clustergen.model.access import ListenAddress

ANY_SCRAPER = "any"
_TLS_PORTS = (465, 587)
_TEXTFILE_DIR = "/var/lib/prometheus/node-exporter"


def _scraper(value: object) -> str:
    text = v.scalar(value, "10.0.0.5")
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        if text == ANY_SCRAPER:
            return text
        fix = "write it like 10.0.0.5 or 10.0.0.0/24, or any for every host"
        raise v.Mistake(f"{v.shown(text)} is not an address or a network", fix) from None
    return str(network)


_Proxy = Annotated[
    str,
    v.matching(
        r"http://[\w.:\[\]-]+/?",
        "an http URL without a password",
        "write it like http://proxy.example.org:3128",
    ),
]


class Alerts(v.Switchable):
    enabled: v.Flag = v.optional(True, "`alerts: false` says the same.")
    mail_to: Annotated[list[v.MailAddress], v.or_scalar(list[str])] = v.optional(
        list, "Who gets the alerts by mail. They are sent through `notices.mail`."
    )
    webhook_file: v.LocalPath | None = v.unset(
        "Holds a URL that takes Alertmanager's JSON. Keep it out of git."
    )
    webhook_env: v.Variable | None = v.unset(
        "An environment variable that holds the secret, in place of the file."
    )
    allow_http: v.Flag = v.optional(
        False, "Post to an http:// webhook on another host, in clear text."
    )


class Monitoring(v.Section):
    sampler: v.Flag = v.optional(False, "Measure each job's use of its GPUs, for `report`.")
    interval: v.Time = v.optional(v.Duration(10), "The time between two readings of the GPUs.")
    idle_after: v.Time = v.optional(v.Duration(1800), "When an unused GPU counts as idle.")
    summary_in_output: v.Flag = v.optional(False, "End each job's output with its summary.")
    prometheus: v.Host | None = v.unset(
        "A host of the cluster to run it on. Node exporters come with it."
    )
    prometheus_listen: ListenAddress = v.optional(
        "127.0.0.1", "Any other address shows users and their jobs to that network."
    )
    scrapers: Annotated[list[Annotated[str, v.parsed(_scraper)]], v.or_scalar(list[str])] = (
        v.optional(
            list,
            "Addresses or networks that may read the node exporters, beside the host "
            "under `prometheus`; or any.",
        )
    )
    node_exporter: v.Flag = v.optional(
        False, "Install the node exporter, for a Prometheus of your own."
    )
    textfile_dir: v.HostPath | None = v.unset(
        "Where a node exporter of your own reads; none is installed then."
    )
    dcgm_port: v.Port | None = v.unset(
        "The port of your own dcgm-exporter, which is then scraped too."
    )
    alerts: Annotated[Alerts, v.short_form(Alerts | bool)] | None = v.unset(
        "Runs Alertmanager beside Prometheus."
    )
    grafana_dashboard: v.Flag = v.optional(
        False, "`render` writes one to import into your Grafana."
    )

    @property
    def has_metrics(self) -> bool:
        return bool(self.prometheus or self.node_exporter or self.textfile_dir)

    @property
    def metrics_dir(self) -> str | None:
        return (self.textfile_dir or _TEXTFILE_DIR) if self.has_metrics else None


class Mail(v.Section):
    relay: v.Host = Field(description="An SMTP server that takes the controllers' mail.")
    port: v.Port = v.optional(25, "STARTTLS is used where the relay offers it; 465 is TLS.")
    sender: v.MailAddress | None = v.unset(
        "The sender's address. Default: slurm at the controller's name."
    )
    domain: v.Host | None = v.unset("Added to a user name that has none.")
    verify_certificate: v.Flag | None = v.unset(
        "Send only over TLS, to a relay whose certificate verifies. "
        "Default: true on ports 465 and 587."
    )
    ca_file: v.HostPath | None = v.unset(
        "On the controllers: verify with these authorities, not the system's."
    )
    user: v.Line | None = v.unset(
        "Logs in to the relay, which then has to have a certificate that verifies."
    )
    password_file: v.LocalPath | None = v.unset(
        "Holds that user's password. Keep it outside the site's folder."
    )
    password_env: v.Variable | None = v.unset(
        "An environment variable that holds the secret, in place of the file."
    )

    @property
    def is_verified(self) -> bool:
        is_asked = self.verify_certificate
        is_asked = self.port in _TLS_PORTS if is_asked is None else is_asked
        return is_asked or bool(self.ca_file or self.user)

    def without_password(self) -> Json:
        """As the hosts get it."""
        left_out = {"password_file", "password_env", *(() if self.user else ["user"])}
        return self.model_dump(exclude=left_out) | {"verify_certificate": self.is_verified}


class Notices(v.Section):
    mail: Mail | None = v.unset("The relay through which `--mail-type` sends its mail.")
    webhook_file: v.LocalPath | None = v.unset(
        "Holds a Slack-compatible webhook's address. Keep it out of git."
    )
    webhook_env: v.Variable | None = v.unset(
        "An environment variable that holds the secret, in place of the file."
    )
    webhook_proxy: _Proxy | None = v.unset(
        "A proxy through which the controller posts to the webhook."
    )
    allow_http: v.Flag = v.optional(
        False, "Post to an http:// webhook on another host, in clear text."
    )

    @property
    def has_webhook(self) -> bool:
        return bool(self.webhook_file or self.webhook_env)


class IdleJobs(v.Section):
    """A job is idle while the sampler finds every one of its GPUs unused."""

    warn_after: v.Time = v.optional(v.Duration(3600), "When the user of an idle job is warned.")
    cancel_after: v.Time | None = v.unset("When an idle job is cancelled. Default: never.")
    dry_run: v.Flag = v.optional(False, "Only log what would be done, and tell no user.")
    max_grace: v.Time = v.optional(
        v.Duration(4 * 3600), "The most that a job can add with `--comment=idle-grace=2h`."
    )
    exempt_users: v.UnixNames = v.optional(list, "The jobs of these users are left alone.")
    exempt_accounts: v.DatabaseNames = v.optional(list, "These accounts' own jobs are left alone.")
    exempt_qos: v.DatabaseNames = v.optional(list, "The jobs of these QOS are left alone.")
    exempt_partitions: v.Names = v.optional(list, "The jobs in these partitions are left alone.")
