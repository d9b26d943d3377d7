"""Alertmanager on its host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from clustergen.findings import Finding, Json, error
from clustergen.host.services import Withdrawal, mail_login
from clustergen.host.system import listeners


class Settings(NamedTuple):
    mail_to: Sequence[str]
    relay: Json
    allow_http: bool


def needs(settings: Settings, secrets: Mapping[str, str]) -> Iterator[Finding]:
    if settings.relay and not settings.relay.get("user"):  # a login is tried by its own role
        yield from mail_login.needs(settings.relay, {})
    address = urlsplit(secrets.get("alert_webhook", ""))
    port = address.port or (443 if address.scheme == "https" else 80)
    if address.hostname and (cause := listeners.why_closed(address.hostname, port)):
        fix = "correct the URL in monitoring.alerts.webhook_file or webhook_env"
        yield error("webhook-address", f"the alerts' webhook does not answer: {cause}", fix)


def health(settings: Settings) -> Iterator[Finding]:
    return listeners.serves("prometheus-alertmanager", "127.0.0.1:9093", "/-/ready", {})


WITHDRAWAL = Withdrawal(
    owns_units=True,
    secret_file="/etc/prometheus/clustergen-alertmanager.yml",
    leaves_with_the_host=True,
)
