"""Asks the hosts about the site's services: what they need before a change, and how they work."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from clustergen.findings import Finding
from clustergen.fleet.remote import Connection, answers_in, ask, failures_in
from clustergen.host.probes import service_checks
from clustergen.host.system import containers
from clustergen.host.wire import Call, call
from clustergen.model.loader import Site
from clustergen.rendering.roles.table import ROLES
from clustergen.services import home_client
from clustergen.services.spec import Context, Groups

_SECONDS = 120


class Check(NamedTuple):
    host: str
    field: str  # of the model, which asks for the service
    request: Call[Iterable[Finding]]


def of_the_image(site: Site, groups: Groups, hosts: Collection[str]) -> Iterator[Check]:
    """For each of these nodes, if the model's image is a file. No role installs it."""
    cluster, image = site.cluster, site.cluster.containers.image or ""
    homes = [cluster.home.path] if cluster.home and groups[home_client.SERVICE.group] else []
    request = call(containers.image_file, image, [*cluster.mounts, *homes])
    for host in (
        host for host in groups["slurm_compute"] if image.startswith("/") and host in hosts
    ):
        yield Check(host, "containers.image", request)


def findings_of(site: Site, checks: Iterable[Check]) -> Iterator[Finding]:
    """Each finding has its host, and the place of the field that asks for the service."""
    by_host: dict[str, list[Check]] = {}
    for check in checks:
        by_host.setdefault(check.host, []).append(check)
    requests = {
        host: call(service_checks.run_all, [check.request for check in own])
        for host, own in by_host.items()
    }
    outcomes = ask(Connection.to(site.cluster), requests, _SECONDS)
    yield from failures_in(outcomes)
    for host, answers in answers_in(outcomes).items():
        for check, findings in zip(by_host[host], answers, strict=True):
            place = site.cluster.place(*check.field.split("."))
            yield from (finding._replace(nodes=(host,), place=place) for finding in findings)


def health(site: Site, groups: Groups, hosts: Collection[str]) -> Iterator[Finding]:
    """No host is asked where the model has none of these services."""
    checks, context = list(of_the_image(site, groups, hosts)), Context(site, groups, {})
    for spec in (spec for spec in ROLES.values() if spec.field and groups[spec.group]):
        own = None
        if spec.checks and spec.checks.health:
            own = call(spec.checks.health, spec.checks.settings(context))
        request = call(service_checks.health, spec.name, own)
        checks += (Check(host, spec.field, request) for host in groups[spec.group] if host in hosts)
    return findings_of(site, checks)
