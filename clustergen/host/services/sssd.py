"""SSSD on a host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, Severity, has_errors
from clustergen.host.core.programs import run
from clustergen.host.services import Leaving, Withdrawal
from clustergen.host.system import ldap


class Settings(NamedTuple):
    urls: Sequence[str]
    base: str
    ca: str
    bind_dn: str
    schema: str
    id_mapping: bool
    homes: str
    members_only: bool
    users: Sequence[str]
    groups: Sequence[str]
    admins: Sequence[str]
    admin_groups: Sequence[str]
    admin_only_hosts: Sequence[str]


def needs(settings: Settings, secrets: Mapping[str, str]) -> Iterator[Finding]:
    """A server that is down is only a warning, if another of them answers."""
    login = (settings.base, settings.bind_dn, secrets.get("directory_password", ""))
    found = [list(ldap.problems(url, settings.ca, *login)) for url in settings.urls]
    one_works = not all(map(has_errors, found))
    for finding in (finding for of_one in found for finding in of_one):
        is_spare = one_works and finding.code == "directory-unreachable"
        yield finding._replace(severity=Severity.WARNING) if is_spare else finding


def health(settings: Settings) -> Iterator[Finding]:
    """Only warnings: SSSD serves the users whom it has seen, so the node is still fit for jobs."""
    for url in settings.urls:
        for finding in ldap.connection_problems(url, settings.ca):
            yield finding._replace(severity=Severity.WARNING)


def _start_the_sites_own() -> None:
    if Path("/etc/sssd/sssd.conf").exists():  # it has domains of the site's
        run("systemctl", "enable", "--now", "sssd")


def _stop(leaving: Leaving) -> None:
    if not leaving.dry_run:
        run("systemctl", "disable", "--now", "sssd")
        run("sss_cache", "--everything")  # or programs would read that cache for minutes more


WITHDRAWAL = Withdrawal(
    secret_file="/etc/sssd/conf.d/clustergen-password.conf",
    before=_stop,
    after=_start_the_sites_own,
)
