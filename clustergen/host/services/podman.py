"""Rootless Podman on a host."""

from collections.abc import Iterator, Mapping

from clustergen.findings import Finding
from clustergen.host.services import Withdrawal
from clustergen.host.system import containers


def needs(settings: None, secrets: Mapping[str, str]) -> Iterator[Finding]:
    return containers.user_namespaces("rootless Podman")


def health(settings: None) -> Iterator[Finding]:
    return containers.runs("/usr/bin/podman", "--version")


WITHDRAWAL = Withdrawal(owns_files=True)
