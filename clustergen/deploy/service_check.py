"""Before a change: the hosts try the directory, the relay and all else that a due role needs."""

from collections.abc import Iterator

from clustergen.deploy import secrets
from clustergen.findings import Finding, Refused
from clustergen.host.spec.observed import Observation
from clustergen.host.wire import call
from clustergen.planning.plan import Plan
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles.table import ROLES
from clustergen.services import mail_login
from clustergen.services.spec import Context
from clustergen.steps import Action
from clustergen.validation import site_services
from clustergen.validation.site_services import Check


def unmet_needs(desired: Desired, plan: Plan, seen: Observation) -> Iterator[Finding]:
    site, context = desired.site, Context(desired.site, desired.groups, {})
    hosts = {host for host, state in seen.hosts.items() if state.clock is not None}  # with Python
    checks = list(site_services.of_the_image(site, desired.groups, hosts))
    # A relay that was used unverified until now would refuse every mail, and nobody would know.
    verifying = mail_login.begin_to_verify(site, seen, plan.hosts("slurm_config"))
    for role, spec in ROLES.items():
        due = [h for h in plan.hosts(role) if plan.actions[h, role] is not Action.WITHDRAW]
        due += verifying if spec is mail_login.SERVICE else ()
        if not (due and spec.checks and spec.checks.needs):
            continue
        try:
            given = (spec.checks.settings(context), secrets.of_role(site, role))
        except Refused as refusal:
            yield from refusal.findings
            continue
        request = call(spec.checks.needs, *given)
        checks += (Check(host, spec.field, request) for host in dict.fromkeys(due) if host in hosts)
    yield from site_services.findings_of(site, checks)
