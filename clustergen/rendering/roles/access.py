"""The roles by which people and daemons get in: keys, the REST API, the directory, login limits."""

from clustergen.host.spec import settings
from clustergen.model.checks.services import certificates
from clustergen.model.loader import Site
from clustergen.rendering.roles.spec import (
    Context,
    Groups,
    Inputs,
    RoleSpec,
    Template,
    drop_in,
    secret_variables,
)
from clustergen.textfile import read_text


def _key(role: str, context: Context) -> Inputs:
    return Inputs(
        {f"{role}_owner": context.site.config.settings.text("SlurmUser", "root")},
        untracked={f"{role}_key_host": context.site.cluster.acting_controller},
    )


def _slurm_key_hosts(site: Site, groups: Groups) -> list[str]:
    return [*groups["slurm_managed"]] if site.cluster.slurm.auth == "slurm" else []


def _sackd_hosts(site: Site, groups: Groups) -> list[str]:
    daemons = {*groups["slurm_controllers"], *groups["slurm_database"], *groups["slurm_compute"]}
    return [host for host in _slurm_key_hosts(site, groups) if host not in daemons]


def _jwt_key_hosts(site: Site, groups: Groups) -> list[str]:
    verifiers = [*groups["slurm_controllers"], *groups["slurm_database"]]
    return verifiers if site.cluster.rest_api_host else []


def _slurmrestd(context: Context) -> Inputs:
    site = context.site
    if not (site.cluster.rest_api and site.cluster.rest_api_host):
        return Inputs()
    variables = {
        "slurmrestd_listen": site.cluster.rest_api.endpoint,
        "slurmrestd_controllers": [one.value for one in site.config.settings.all("SlurmctldHost")],
    }
    return Inputs(variables, [drop_in("slurmrestd.service")])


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


def hosts_with_limited_logins(site: Site, groups: Groups) -> list[str]:
    is_everywhere = _admits_only_members(site)
    return [*groups["slurm_managed"]] if is_everywhere else _admin_only_hosts(site, groups)


def _who_logs_in(context: Context) -> dict[str, object]:
    cluster, is_limited = context.site.cluster, _admits_only_members(context.site)
    accounts = cluster.accounts.values() if is_limited else ()
    return {
        "sssd_members_only": is_limited,
        "sssd_users": sorted({user for account in accounts for user in account.users}),
        "sssd_groups": sorted({group for account in accounts for group in account.groups}),
        "sssd_admins": [*cluster.node_login.admins, *filter(None, [cluster.ssh.user])],
        "sssd_admin_groups": cluster.node_login.admin_groups,
        "sssd_admin_only_hosts": _admin_only_hosts(context.site, context.groups),
    }


def _sssd(context: Context) -> Inputs:
    if not (directory := context.site.cluster.directory):
        return Inputs()
    authority = directory.ca_file and certificates(read_text(directory.ca_file.expanduser()))
    return Inputs(
        {
            "sssd_urls": directory.url,
            "sssd_base": directory.base,
            "sssd_ca": authority or "",
            "sssd_bind_dn": directory.bind_dn or "",
            "sssd_schema": directory.ldap_schema,
            "sssd_id_mapping": directory.id_mapping,
            "sssd_homes": home.path.rstrip("/") if (home := context.site.cluster.home) else "/home",
            **_who_logs_in(context),
        },
        [
            Template("sssd.conf", "/etc/sssd/conf.d/clustergen.conf", "sssd.conf"),
            Template("access.conf", settings.DIRECTORY_ACCESS_FILE),
            Template("ca.pem", "/etc/sssd/clustergen-ca.pem", "directory-ca.pem"),
        ],
        untracked=secret_variables("sssd", context.site, ["directory_password"]),
    )


def _login_limits(context: Context) -> Inputs:
    limits = context.site.cluster.login_limits
    if not limits.is_on:
        return Inputs()
    return Inputs(
        {"login_limits_cpus": limits.cpus or 0, "login_limits_mebibytes": int(limits.memory or 0)},
        [drop_in(unit)._replace(item=unit) for unit in ("user-.slice", "user-0.slice")],
    )


SPECS = (
    # The first four go with keys of slurm.conf, so they are of its part.
    RoleSpec(
        "auth_slurm",
        group="slurm_keyed",
        part="slurm",
        subject="the key of auth/slurm",
        inputs=lambda context: _key("auth_slurm", context),
        hosts=_slurm_key_hosts,
        restarts=True,
        field="slurm.auth",
        key=settings.SLURM_KEY,
    ),
    RoleSpec(
        "sackd",
        group="slurm_sackd",
        part="slurm",
        subject="sackd",
        hosts=_sackd_hosts,
        restarts=True,
        field="slurm.auth",
    ),
    RoleSpec(
        "auth_jwt",
        group="slurm_jwt",
        part="slurm",
        subject="the key of the REST API's tokens",
        inputs=lambda context: _key("auth_jwt", context),
        hosts=_jwt_key_hosts,
        restarts=True,
        field="rest_api",
        key=settings.JWT_KEY,
    ),
    RoleSpec(
        "slurmrestd",
        group="slurm_rest_api",
        part="slurm",
        subject="slurmrestd",
        inputs=_slurmrestd,
        hosts=lambda site, groups: filter(None, [site.cluster.rest_api_host]),
        restarts=True,
        field="rest_api",
    ),
    RoleSpec(
        "sssd",
        group="slurm_directory_clients",
        part="users",
        subject="SSSD",
        inputs=_sssd,
        hosts=lambda site, groups: groups["slurm_managed"] if site.cluster.directory else [],
        restarts=True,
        field="directory",
        secret_file=settings.DIRECTORY_PASSWORD_FILE,
        secrets=lambda site: ["directory_password"],
    ),
    RoleSpec(
        "login_limits",
        group="slurm_limited",
        part="users",
        subject="the users' limits on the login host",
        inputs=_login_limits,
        hosts=lambda site, groups: groups["slurm_login"] if site.cluster.login_limits.is_on else [],
        field="login_limits",
    ),
)
