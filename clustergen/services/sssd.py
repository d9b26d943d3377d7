"""SSSD, which takes the users and groups from the site's directory."""

from collections.abc import Iterator

from clustergen.host.services import sssd as host_side
from clustergen.host.system import users
from clustergen.host.wire import call
from clustergen.model.checks.services import certificates
from clustergen.model.loader import Site
from clustergen.services.spec import (
    Checks,
    Context,
    Groups,
    Inputs,
    RoleSpec,
    Secret,
    Situation,
    Template,
    hosts_if,
    variables_of,
)
from clustergen.steps import Action, Step, closing
from clustergen.textfile import read_text

_ACCESS_FILE = "/etc/sssd/conf.d/clustergen-access.conf"


def _admin_only_hosts(site: Site, groups: Groups) -> list[str]:
    """Where there is no login host, users log in to the controllers."""
    for_users = {*groups["slurm_compute"], *(groups["slurm_login"] or groups["slurm_controllers"])}
    directory = site.cluster.directory
    is_limited = directory and directory.login == "members"
    return [host for host in groups["slurm_services"] if is_limited and host not in for_users]


def _admits_only_members(site: Site) -> bool:
    """Where a portal keeps the accounts, the model names no member and cannot limit logins."""
    directory, accounts = site.cluster.directory, site.cluster.accounts.values()
    has_members = any(account.users or account.groups for account in accounts)
    return bool(directory and directory.login == "members" and has_members)


def _settings(context: Context) -> host_side.Settings:
    cluster, is_limited = context.site.cluster, _admits_only_members(context.site)
    directory, accounts = cluster.directory, cluster.accounts.values() if is_limited else ()
    assert directory
    return host_side.Settings(
        urls=directory.url,
        base=directory.base,
        ca=certificates(read_text(directory.ca_file.expanduser())) if directory.ca_file else "",
        bind_dn=directory.bind_dn or "",
        schema=directory.ldap_schema,
        id_mapping=directory.id_mapping,
        homes=cluster.home.path.rstrip("/") if cluster.home else "/home",
        members_only=is_limited,
        users=sorted({user for account in accounts for user in account.users}),
        groups=sorted({group for account in accounts for group in account.groups}),
        admins=[*cluster.node_login.admins, *filter(None, [cluster.ssh.user])],
        admin_groups=cluster.node_login.admin_groups,
        admin_only_hosts=_admin_only_hosts(context.site, context.groups),
    )


def _inputs(context: Context) -> Inputs:
    templates = [
        Template("sssd.conf", "/etc/sssd/conf.d/clustergen.conf", "sssd.conf"),
        Template("access.conf", _ACCESS_FILE),
        Template("ca.pem", "/etc/sssd/clustergen-ca.pem", "directory-ca.pem"),
    ]
    variables = variables_of("sssd", _settings(context))
    return Inputs(variables, templates, host_values={"admins": call(users.admins)})


def _steps(situation: Situation) -> Iterator[Step]:
    site, groups, seen, due = situation
    database = seen.controller.database
    is_left = any(
        work.action is Action.WITHDRAW for (_, role), work in due.items() if role == "sssd"
    )
    if is_left and database and database.directory_users:
        text = "the directory's users can no longer log in or submit jobs"
        yield Step(text, Action.WRITE, users=tuple(database.directory_users))
    is_limited, for_admins = _admits_only_members(site), _admin_only_hosts(site, groups)
    yield from closing(
        [host for host in situation.still_open("sssd") if is_limited or host in for_admins],
        "from the directory, only the accounts' users and the admins of node_login can log in, "
        "and only the admins where there are no logins or jobs (directory.login)",
    )


SERVICE = RoleSpec(
    "sssd",
    group="slurm_directory_clients",
    part="users",
    subject="SSSD",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.directory),
    restarts=True,
    field="directory",
    checks=Checks(_settings, host_side.needs, host_side.health),
    secrets=lambda cluster: [Secret("directory_password", "directory.password")],
    secret_file=host_side.WITHDRAWAL.secret_file,
    access_limit=(_ACCESS_FILE, "simple_allow_users"),
    steps=_steps,
    new_users=lambda cluster, action: None if action is Action.INSTALL else (),
)
