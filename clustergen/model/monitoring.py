"""What watches the cluster, and whom it tells. All of it is opt-in."""

from typing import Annotated

from pydantic import Field

from clustergen.model import values as v

_Proxy = Annotated[
    str,
    v.matching(
        r"http://[\w.:\[\]-]+/?",
        "an http URL without a password",
        "write it like http://proxy.example.org:3128",
    ),
]


class Alerts(v.Switchable):
    enabled: v.Flag = Field(True, description="`alerts: false` says the same.")
    mail_to: Annotated[list[v.MailAddress], v.or_scalar(list[str])] = Field(
        default_factory=list,
        description="Who gets the alerts by mail. They are sent through `notices.mail`.",
    )
    webhook_file: v.LocalPath | None = Field(
        None, description="Holds a URL that takes Alertmanager's JSON. Keep it out of git."
    )
    webhook_env: v.Variable | None = Field(
        None, description="An environment variable that holds the secret, in place of the file."
    )


class Monitoring(v.Section):
    sampler: v.Flag = Field(False, description="Measure each job's use of its GPUs, for `report`.")
    interval: v.Time = Field(
        v.Duration(10), description="The time between two readings of the GPUs."
    )
    idle_after: v.Time = Field(v.Duration(1800), description="When an unused GPU counts as idle.")
    summary_in_output: v.Flag = Field(False, description="End each job's output with its summary.")
    prometheus: v.Host | None = Field(
        None, description="A host of the cluster to run it on. Node exporters come with it."
    )
    node_exporter: v.Flag = Field(
        False, description="Install the node exporter, for a Prometheus of your own."
    )
    textfile_dir: v.HostPath | None = Field(
        None, description="Where a node exporter of your own reads; none is installed then."
    )
    dcgm_port: v.Port | None = Field(None, description="Scrape your dcgm-exporter there too.")
    alerts: Annotated[Alerts, v.short_form(Alerts | bool)] | None = Field(
        None, description="Alertmanager beside Prometheus, or true."
    )
    grafana_dashboard: v.Flag = Field(
        False, description="`render` writes one to import into your Grafana."
    )

    @property
    def has_metrics(self) -> bool:
        return bool(self.prometheus or self.node_exporter or self.textfile_dir)


class Mail(v.Section):
    relay: v.Host = Field(description="An SMTP server that takes the controllers' mail.")
    port: v.Port = Field(25, description="STARTTLS is used where the relay offers it; 465 is TLS.")
    sender: v.MailAddress | None = Field(
        None, description="Default: slurm at the controller's name."
    )
    domain: v.Host | None = Field(None, description="Added to a user name that has none.")
    verify_certificate: v.Flag = Field(
        False, description="Send only over STARTTLS, to a relay whose certificate verifies."
    )
    ca_file: v.HostPath | None = Field(
        None, description="On the controllers: verify with these authorities, not the system's."
    )
    user: v.Line | None = Field(
        None,
        description="Logs in to the relay, which then has to have a certificate that verifies.",
    )
    password_file: v.LocalPath | None = Field(
        None, description="Holds that user's password. Keep it outside the site's folder."
    )
    password_env: v.Variable | None = Field(
        None, description="An environment variable that holds the secret, in place of the file."
    )


class Notices(v.Section):
    mail: Mail | None = Field(None, description="Makes --mail-type work.")
    webhook_file: v.LocalPath | None = Field(
        None, description="Holds a Slack-compatible webhook's address. Keep it out of git."
    )
    webhook_env: v.Variable | None = Field(
        None, description="An environment variable that holds the secret, in place of the file."
    )
    webhook_proxy: _Proxy | None = Field(None, description="The controller posts through it.")

    @property
    def has_webhook(self) -> bool:
        return bool(self.webhook_file or self.webhook_env)
