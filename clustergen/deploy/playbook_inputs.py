"""A plan in the playbook's terms: the hosts of each play, and the roles' variables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Json
from clustergen.host.slurm import accounts, controller
from clustergen.host.slurm.daemons import UNITS, Allowed
from clustergen.planning.consent import Consent
from clustergen.planning.plan import Plan
from clustergen.rendering.desired import Desired
from clustergen.rendering.inventory import PlaybookInputs
from clustergen.rendering.roles.table import ROLES
from clustergen.services.spec import variables_of
from clustergen.steps import Action

# These groups say something of a host, and are no play's.
MARKS = ("drained", "package_lists")
_DONE_BY_OTHER_PLAYS = (Action.WITHDRAW, Action.RETIRE, Action.REPLACE)


class Permissions(NamedTuple):
    """What the steps that can end a job go by, when they look for jobs again."""

    consent: Consent
    spared: Sequence[str] = ()  # jobs on drained nodes that the change leaves alone

    def variables(self) -> Json:
        return {
            "__clustergen_planned": True,
            "clustergen_accept_job_loss": self.consent.job_loss,
            "__slurmd_spared_jobs": list(self.spared),
            "nvidia_driver_reboot": self.consent.reboot,
        }


def _groups(plan: Plan, desired: Desired) -> dict[str, Sequence[str]]:
    def having(action: Action) -> list[str]:
        return list(dict.fromkeys(host for (host, _), its in plan.actions.items() if its == action))

    groups: dict[str, Sequence[str]] = {
        role: [h for h in plan.hosts(role) if plan.actions[h, role] not in _DONE_BY_OTHER_PLAYS]
        for role in ROLES
    }
    for unit in UNITS:
        kept = set(plan.hosts(unit, (Action.WRITE, Action.RECONFIGURE)))
        groups[f"{unit}_restart"] = [host for host in groups[unit] if host not in kept]
    upgraded = having(Action.UPGRADE)
    for daemon in ("slurmdbd", "slurmctld", "slurmd"):
        groups[f"{daemon}_upgrade"] = [host for host in groups[daemon] if host in upgraded]
    with_own_files = (*groups["mariadb"], *groups["slurmdbd"], *groups["slurmctld"])
    paused, primary = having(Action.RESTART_PAUSED), [desired.primary]
    settles = plan.marked_down or plan.controller.activation or groups["slurmd"]
    return groups | {
        "preflight": plan.without_python,
        "driver_install": plan.hosts("nvidia_driver", [Action.INSTALL]),
        "early_accounts": groups["slurm_accounts"] if plan.controller.activation else [],
        "reloaded": plan.hosts("slurm_config", [Action.RECONFIGURE]),
        "drained": plan.drain.nodes,
        "to_stop": plan.hosts("slurmd", [Action.STOP_AND_START]),
        "to_restart": paused,
        "to_pause": groups["slurmctld"] if paused else [],
        "to_halt": plan.hosts("slurmctld", [Action.STOP_AND_START]),
        "to_upgrade": upgraded,
        "to_remember": list(dict.fromkeys(with_own_files if plan.controller.can_revert else ())),
        "package_lists": [*plan.without_python, *plan.needing_packages],
        "to_back_up": plan.backed_up,
        "to_restore": list(dict.fromkeys(one.host for one in plan.restored)),
        "to_retire": having(Action.RETIRE),
        "to_withdraw": having(Action.WITHDRAW),
        "nodes": primary if settles else [],
    }


class Arguments(NamedTuple):
    """What a plan tells the roles. Ansible and the routine executor both get their values here."""

    due: Mapping[str, Sequence[str]]
    permissions: Permissions
    accounts: accounts.Options
    controller: controller.Options
    allowed: Mapping[str, Allowed]  # by controller
    marked_down: Mapping[str, str]  # the nodes to drain, with their reasons
    awaited: str  # the nodes that have to register


def arguments_of(plan: Plan, desired: Desired, permissions: Permissions) -> Arguments:
    due, slurmctld, lines = _groups(plan, desired), plan.controller, desired.site.config.line_of
    silent = {host for finding in plan.silent for host in finding.nodes}
    least = Allowed.RECONFIGURE if slurmctld.activation is Action.RECONFIGURE else Allowed.KEEP
    return Arguments(
        due,
        permissions,
        accounts.Options(
            prune=plan.accounts.prune,
            planned=None if plan.accounts.entries is None else "\n".join(plan.accounts.entries),
            new_database=plan.accounts.new_database,
            remove_former=plan.accounts.remove_former,
            reset="\n".join(plan.accounts.reset),
        ),
        controller.Options(
            forced=bool(slurmctld.activation),
            keeps_state=slurmctld.keeps_state,
            declared_states=dict(slurmctld.declared_states),
            risks=() if permissions.consent.job_loss else plan.drain.risks,
        ),
        {h: Allowed.RESTART if h in due["slurmctld_restart"] else least for h in due["slurmctld"]},
        {node: lines[node].text("Reason") for node in plan.marked_down},
        hostlist.fold(node for node in desired.groups["slurm_compute"] if node not in silent),
    )


def for_the_change(plan: Plan, arguments: Arguments) -> PlaybookInputs:
    withdrawn: dict[str, list[str]] = {}
    for (host, role), action in plan.actions.items():
        if action is Action.WITHDRAW:
            withdrawn.setdefault(host, []).append(role)
    variables = arguments.permissions.variables() | {
        **variables_of("slurm_accounts", arguments.accounts, public=["prune"]),
        **variables_of("slurmctld", arguments.controller, public=[]),
        "__slurmctld_allowed": arguments.allowed,
        "__slurmctld_down": arguments.marked_down,
        "__slurmctld_awaited": arguments.awaited,
        "__local_users_former": plan.former_users,
        "__slurm_backup_keys_in_use": plan.keys_in_use,
        "__slurm_backup_jobs_on_nodes": plan.jobs_on_nodes,
        "__slurm_backup_restored": plan.restored,
        "__clustergen_withdrawn_roles": withdrawn,
    }
    addresses = {node: address for node, address in plan.retired if address != node}
    return PlaybookInputs(arguments.due, variables, addresses)


def for_a_batch(batch: Sequence[str], permissions: Permissions) -> PlaybookInputs:
    groups = dict.fromkeys(("nvidia_driver", "driver_install", "drained"), batch)
    return PlaybookInputs(groups, permissions.variables(), {})
