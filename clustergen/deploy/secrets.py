"""The secrets that a model names. They are read on this machine, and never rendered."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import Finding, Place, Refused, error
from clustergen.host.services import webhook
from clustergen.host.system import files, secret_files
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site
from clustergen.model.secrets import SecretSource, secret_sources
from clustergen.rendering.desired import Desired, desired_state
from clustergen.rendering.roles.table import ROLES
from clustergen.textfile import read_text

_URL = re.compile(
    r"https?://(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:([1-5]?\d{1,4}|6[0-4]\d{3}))?(/[!-~]*)?"
)


def _read(file: Path | None, variable: str | None, code: str, place: Place | None) -> str | None:
    if variable and not os.environ.get(variable):
        message = f"{variable} is not set in the environment"
        raise Refused(error(code, message, "export it, and apply again", place))
    return read_text(file.expanduser(), place) if file else variable and os.environ[variable]


def _webhook_address(cluster: Cluster) -> str | None:
    notices = cluster.notices
    text = _read(
        notices.webhook_file, notices.webhook_env, "webhook-address", cluster.place("notices")
    )
    if text is None:
        return None
    address = webhook.content_of(text).decode()
    if not notices.allow_http:
        webhook.require_tls(address, "notices")
    return address


def webhook_digest(cluster: Cluster) -> str | None:
    """None where it is not at hand: the address that the controller has then stays."""
    try:
        address = _webhook_address(cluster)
    except Refused:
        return None
    return address and webhook.digest_of(address)


def _sources(site: Site, role: str) -> dict[str, SecretSource]:
    names = ROLES[role].secrets(site)
    return {name: one for name, one in secret_sources(site.cluster).items() if name in names}


def _is_at_hand(source: SecretSource) -> bool:
    return source.file.expanduser().exists() if source.file else source.variable in os.environ


def of_role(site: Site, role: str) -> dict[str, str]:
    """Its secrets by name, as the host will store them."""
    found = {}
    for name, source in _sources(site, role).items():
        field, place = ".".join(source.field_path), site.cluster.place(*source.field_path)
        text = files.secret_of(_read(source.file, source.variable, "bad-secret", place) or "")
        if not text or len(text.splitlines()) > 1:
            message = f"the secret of {field} is empty, or has several lines"
            raise Refused(error("bad-secret", message, "give it alone, on one line", place))
        if name == "alert_webhook" and not _URL.fullmatch(text):
            fix = "write it like https://hooks.example.org/slurm"
            raise Refused(
                error("webhook-address", f"{field} gives no http or https URL", fix, place)
            )
        if name == "alert_webhook" and site.cluster.alerts and not site.cluster.alerts.allow_http:
            webhook.require_tls(text, "monitoring.alerts")
        found[name] = text
    return found


def desired_with_secrets(site: Site) -> Desired:
    """Where a secret is not at hand, the one that the hosts have stays."""
    digests = {}
    for role in (name for name, spec in ROLES.items() if spec.secret_file):
        if all(map(_is_at_hand, _sources(site, role).values())):
            digests[role] = secret_files.digest_of(of_role(site, role))
    return desired_state(site, webhook_digest(site.cluster), digests)


def lacking(cluster: Cluster, roles: set[str]) -> Iterator[Finding]:
    database, place = cluster.accounting.database, cluster.place("accounting", "database")
    try:
        if "slurmdbd" in roles:
            _read(database.password_file, database.password_env, "database-password", place)
        if "slurm_watch" in roles:
            _webhook_address(cluster)
    except Refused as refusal:
        yield from refusal.findings
