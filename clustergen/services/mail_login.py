"""The controllers' login to the mail relay."""

from collections.abc import Collection, Iterator

from clustergen import hostlist
from clustergen.findings import Json
from clustergen.host.services import mail_login as host_side
from clustergen.host.spec.observed import Observation
from clustergen.model.loader import Site
from clustergen.services.spec import Checks, Context, Inputs, RoleSpec, Secret, Situation, hosts_if
from clustergen.steps import Action, Step

PASSWORD = Secret("mail_password", "notices.mail.password")


def _relay(context: Context) -> Json:
    mail = context.site.cluster.notices.mail
    return mail.without_password() if mail else {}


def _inputs(context: Context) -> Inputs:
    owner = context.site.config.settings.text("SlurmUser", "root")
    # The role does not read the relay. A new one makes the role due, and is then tried beforehand.
    return Inputs({"mail_login_owner": owner, "__mail_login_relay": _relay(context)})


def begin_to_verify(site: Site, seen: Observation, written: Collection[str]) -> list[str]:
    """The controllers that have taken any certificate so far. `written` get the new settings."""
    mail = site.cluster.notices.mail
    hosts = site.cluster.controllers.names if mail and mail.is_verified else ()
    return [host for host in hosts if host in written and "mail" in seen.hosts[host].open_to_all]


def _steps(situation: Situation) -> Iterator[Step]:
    if hosts := begin_to_verify(
        situation.site, situation.seen, situation.hosts_due("slurm_config")
    ):
        text = "mail goes only to a relay that verifies (notices.mail.verify_certificate)"
        yield Step(f"{hostlist.fold(hosts)}: {text}", Action.WRITE, tuple(hosts))


SERVICE = RoleSpec(
    "mail_login",
    group="slurm_mailing",
    part="monitoring",
    subject="the login to the mail relay",
    inputs=_inputs,
    hosts=hosts_if(lambda c: c.notices.mail and c.notices.mail.user, "slurm_controllers"),
    field="notices.mail",
    checks=Checks(_relay, host_side.needs),
    secrets=lambda cluster: [PASSWORD],
    secret_file=host_side.WITHDRAWAL.secret_file,
    steps=_steps,
    steps_rank=6,
)
