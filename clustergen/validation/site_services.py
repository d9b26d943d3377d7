"""Asks the hosts about the site's services: what they need before a change, and how they work."""

from collections.abc import Collection, Iterator, Mapping

from clustergen.findings import Finding, Json
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.model.loader import Site
from clustergen.rendering.roles.spec import Context, Expression, Groups
from clustergen.rendering.roles.table import ROLES

_SECONDS = 120
IMAGE = "image"  # it is tried like a role, and no role installs it


def arguments(site: Site, groups: Groups, role: str) -> Json:
    """The role's variables, without their prefix."""
    variables = ROLES[role].inputs(Context(site, groups, {})).variables
    return {
        name.lstrip("_").removeprefix(f"{role}_"): value
        for name, value in variables.items()
        if not isinstance(value, Expression)
    }


def with_image(site: Site, groups: Groups, hosts: Collection[str]) -> dict[str, Json]:
    """A request for each of these nodes, if the model's image is a file."""
    cluster, image = site.cluster, site.cluster.containers.image or ""
    mounted = [
        *cluster.mounts,
        *([cluster.home.path] if groups["slurm_home_clients"] and cluster.home else []),
    ]
    nodes = (host for host in groups["slurm_compute"] if image.startswith("/") and host in hosts)
    return {host: {IMAGE: {"image": image, "mounted_later": mounted}} for host in nodes}


def answers(site: Site, command: str, requests: Mapping[str, Json]) -> Iterator[Finding]:
    """Each finding has its host, and the place of the field that asks for the service."""
    if not requests:
        return
    asked = {host: {"roles": roles} for host, roles in requests.items()}
    for host, outcome in ask(Connection.to(site.cluster), command, asked, _SECONDS).items():
        if not isinstance(outcome, Reply):
            yield outcome
            continue
        for role, found in outcome.data["by_role"].items():
            field = "containers.image" if role == IMAGE else ROLES[role].field
            place = site.cluster.place(*field.split("."))
            yield from (
                Finding.from_json(one)._replace(nodes=(host,), place=place) for one in found
            )


def health(site: Site, groups: Groups, hosts: Collection[str]) -> Iterator[Finding]:
    """No host is asked where the model has none of these services."""
    requests = with_image(site, groups, hosts)
    for role in (name for name, spec in ROLES.items() if spec.field and groups[spec.group]):
        given = arguments(site, groups, role)
        for host in (host for host in groups[ROLES[role].group] if host in hosts):
            requests.setdefault(host, {})[role] = given
    return answers(site, "service-health", requests)
