"""pam_slurm_adopt, which lets a user log in to a node only with a job there."""

from collections.abc import Iterator

from clustergen.host.system import pam
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.services.spec import Context, Groups, Inputs, RoleSpec, Situation, Template
from clustergen.steps import Action, Step, closing


def _hosts(site: Site, groups: Groups) -> list[str]:
    nodes = [host for host in groups["slurm_compute"] if host not in groups["slurm_services"]]
    return nodes if site.cluster.node_login_needs_job else []


def _inputs(context: Context) -> Inputs:
    cluster, login = context.site.cluster, context.site.cluster.node_login
    admins = [*login.admins, *filter(None, [cluster.ssh.user])]
    variables = {"node_login_admins": admins, "node_login_admin_groups": login.admin_groups}
    policy = Template(
        "clustergen_slurm_adopt.cil", "{__node_login_selinux_module}", needs="selinux"
    )
    edit = call(pam.converge, admins, login.admin_groups, dry_run=True)
    return Inputs(variables, [policy], edits=[edit])


def _steps(situation: Situation) -> Iterator[Step]:
    """An admin who writes needs_job has asked for just this.

    Where other nodes have it already, the admin has agreed before, and this node has been away.
    """
    site, _, seen, due = situation
    was_agreed = any("node_login" in state.receipts for state in seen.hosts.values())
    if was_agreed or site.cluster.node_login.needs_job is not None:
        return
    in_service = [
        host
        for host in situation.hosts_due("node_login")
        if "slurmd" in seen.hosts[host].running
        # With this host code and no record yet, it is a first apply that was interrupted.
        if seen.controller.history.applied or (host, "slurm_base") in due
    ]
    text = "only admins, and users with a job on the node, can log in (node_login.needs_job)"
    yield from closing(in_service, text)


SERVICE = RoleSpec(
    "node_login",
    group="slurm_guarded",
    part="users",
    subject="pam_slurm_adopt",
    inputs=_inputs,
    hosts=_hosts,
    installs_early=True,
    slurm_part="slurm_pam",
    after_an_upgrade=Action.WRITE,
    steps=_steps,
    steps_rank=4,
)
