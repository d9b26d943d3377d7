"""For `plan --diff`: what the roles would change in this host's files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from clustergen.findings import Json
from clustergen.host.core import diffs
from clustergen.host.system import (
    addresses,
    distribution,
    files,
    firewall,
    hosts_file,
    logrotate,
    pam,
    sources,
    users,
)


def describe(logs: Mapping[str, str], scrapers: Sequence[str]) -> Json:
    """What the roles' templates depend on."""
    return {
        "distribution": distribution.current().name,
        "admins": users.admins(),
        "scrapers": addresses.of(scrapers),
        "unrotated": logrotate.unrotated(logs),
        "has": [firewall.tool(), *(["selinux"] if distribution.has_selinux() else [])],
    }


def preview(
    texts: Mapping[str, str | None],
    hosts: str | None = None,
    repositories: Sequence[Json] | None = None,
    login: Json | None = None,
) -> Json:
    """`texts` are whole files by path. The others are as for the modules that edit a file."""
    with diffs.collected() as changes:
        files.write_all(texts, dry_run=True)
        if hosts is not None:
            hosts_file.write(hosts, dry_run=True)
        if repositories is not None:
            sources.write(sources.repository_files(repositories), dry_run=True)
        if login is not None:
            pam.converge(login["admins"], login["groups"], dry_run=True)
    return {"changes": changes}
