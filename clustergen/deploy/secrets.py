"""The secrets that a model names. They are read on this machine, and never rendered."""

import os
from collections.abc import Iterable, Iterator

from clustergen.findings import Finding, Refused
from clustergen.host.system import secret_files
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site
from clustergen.model.secrets import SecretSource
from clustergen.rendering.desired import Desired, desired_state
from clustergen.rendering.roles.table import ROLES
from clustergen.services.spec import Secret
from clustergen.textfile import read_text


def _read(cluster: Cluster, secret: Secret, source: SecretSource) -> str:
    place = cluster.place(*source.path)
    if source.file:
        return read_text(source.file.expanduser(), place)
    if not (text := os.environ.get(source.variable or "")):
        message = f"{source.variable} is not set in the environment"
        raise Refused.of(secret.code, message, "export it, and apply again", place)
    return text


def _is_at_hand(source: SecretSource) -> bool:
    if source.file:
        return os.access(source.file.expanduser(), os.R_OK)
    return bool(os.environ.get(source.variable or ""))


def of_role(site: Site, role: str) -> dict[str, str]:
    """Its secrets by name, as the host will store them."""
    cluster, found = site.cluster, {}
    for secret, source in ROLES[role].secret_sources(cluster).items():
        found[secret.name] = text = secret_files.clean(_read(cluster, secret, source))
        place = cluster.place(*source.path)
        if len(text.splitlines()) != 1:
            message = f"the secret of {'.'.join(source.path)} is empty, or has several lines"
            raise Refused.of(secret.code, message, "give it alone, on one line", place)
        try:
            secret.check(text, cluster)
        except Refused as refusal:
            raise Refused(*(one._replace(place=place) for one in refusal.findings)) from None
    return found


def desired_with_secrets(site: Site) -> Desired:
    """Where a secret is not at hand, the one that the hosts have stays."""
    digests = {
        role: secret_files.digest_of(of_role(site, role))
        for role, spec in ROLES.items()
        if spec.secret_file and all(map(_is_at_hand, spec.secret_sources(site.cluster).values()))
    }
    return desired_state(site, digests)


def lacking(site: Site, roles: Iterable[str]) -> Iterator[Finding]:
    """An error for each secret that one of these roles needs, and that cannot be read."""
    for role in roles:
        try:
            of_role(site, role)
        except Refused as refusal:
            yield from refusal.findings
