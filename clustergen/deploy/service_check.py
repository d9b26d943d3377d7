"""Before a change: the hosts try the directory, the relay and all else that a due role needs."""

from collections.abc import Iterator

from clustergen.deploy import secrets
from clustergen.findings import Finding, Refused
from clustergen.host.spec.observed import Observation
from clustergen.planning.plan import WITHDRAW, Plan
from clustergen.planning.protections import unverified_mail
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles.table import ROLES
from clustergen.validation import site_services


def unmet_needs(desired: Desired, plan: Plan, seen: Observation) -> Iterator[Finding]:
    site, groups = desired.site, desired.groups
    hosts = {host for host, state in seen.hosts.items() if state.clock is not None}  # with Python
    requests = site_services.with_image(site, groups, hosts)
    for role in (name for name, spec in ROLES.items() if spec.field):
        due = [h for h in plan.hosts(role) if h in hosts and plan.actions[h, role] != WITHDRAW]
        if not due:
            continue
        try:
            given = site_services.arguments(site, groups, role) | secrets.of_role(site, role)
        except Refused as refusal:
            yield from refusal.findings
            continue
        for host in due:
            requests.setdefault(host, {})[role] = given
    # A relay that was used unverified until now would refuse every mail, and nobody would know.
    if desired.primary in unverified_mail(desired, seen, plan.hosts("slurm_config")):
        relay = site_services.arguments(site, groups, "mail_login")
        requests.setdefault(desired.primary, {}).setdefault("mail_login", relay)
    yield from site_services.answers(site, "service-needs", requests)
