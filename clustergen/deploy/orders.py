"""A plan in the playbook's terms: the hosts of each play, and the roles' variables."""

from collections.abc import Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Json
from clustergen.host.slurm.daemons import UNITS
from clustergen.planning import plan as actions
from clustergen.planning.consent import Consent
from clustergen.planning.plan import Plan
from clustergen.rendering.desired import Desired
from clustergen.rendering.inventory import Orders
from clustergen.rendering.roles.table import ROLES

# These groups say something of a host, and are no play's.
MARKS = ("drained", "package_lists")
_DONE_BY_OTHER_PLAYS = (actions.WITHDRAW, actions.RETIRE, actions.REPLACE)


class Clearance(NamedTuple):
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
    def having(action: str) -> list[str]:
        return list(dict.fromkeys(host for (host, _), its in plan.actions.items() if its == action))

    groups: dict[str, Sequence[str]] = {
        role: [h for h in plan.hosts(role) if plan.actions[h, role] not in _DONE_BY_OTHER_PLAYS]
        for role in ROLES
    }
    for unit in UNITS:
        kept = set(plan.hosts(unit, (actions.WRITE, actions.RECONFIGURE)))
        groups[f"{unit}_restart"] = [host for host in groups[unit] if host not in kept]
    upgraded = having(actions.UPGRADE)
    for daemon in ("slurmdbd", "slurmctld", "slurmd"):
        groups[f"{daemon}_upgrade"] = [host for host in groups[daemon] if host in upgraded]
    with_own_files = (*groups["mariadb"], *groups["slurmdbd"], *groups["slurmctld"])
    paused, primary = having(actions.RESTART_PAUSED), [desired.primary]
    settles = plan.marked_down or plan.controller.activation or groups["slurmd"]
    return groups | {
        "preflight": plan.without_python,
        "driver_install": plan.hosts("nvidia_driver", [actions.INSTALL]),
        "early_accounts": groups["slurm_accounts"] if plan.controller.activation else [],
        "reloaded": plan.hosts("slurm_config", [actions.RECONFIGURE]),
        "drained": plan.drain.nodes,
        "to_stop": plan.hosts("slurmd", [actions.STOP_AND_START]),
        "to_restart": paused,
        "to_pause": groups["slurmctld"] if paused else [],
        "to_halt": plan.hosts("slurmctld", [actions.STOP_AND_START]),
        "to_upgrade": upgraded,
        "to_remember": list(dict.fromkeys(with_own_files if plan.controller.can_revert else ())),
        "package_lists": [*plan.without_python, *plan.needing_packages],
        "to_back_up": plan.backed_up,
        "to_restore": list(dict.fromkeys(one.host for one in plan.restored)),
        "to_retire": having(actions.RETIRE),
        "to_withdraw": having(actions.WITHDRAW),
        "nodes": primary if settles else [],
    }


def for_the_change(plan: Plan, desired: Desired, clearance: Clearance) -> Orders:
    groups, controller, lines = _groups(plan, desired), plan.controller, desired.site.config.line_of
    risks = () if clearance.consent.job_loss else plan.drain.risks
    silent = {host for finding in plan.silent for host in finding.nodes}
    awaited = [node for node in desired.groups["slurm_compute"] if node not in silent]
    entries = plan.accounts.entries
    withdrawn: dict[str, list[str]] = {}
    for (host, role), action in plan.actions.items():
        if action == actions.WITHDRAW:
            withdrawn.setdefault(host, []).append(role)
    variables = clearance.variables() | {
        "slurm_accounts_prune": plan.accounts.prune,
        "__slurm_accounts_planned": None if entries is None else "\n".join(entries),
        "__slurm_accounts_new_database": plan.accounts.new_database,
        "__slurm_accounts_remove_former": plan.accounts.remove_former,
        "__slurm_accounts_reset": "\n".join(plan.accounts.reset),
        "__local_users_former": list(plan.former_users),
        "__slurm_backup_keys_in_use": list(plan.keys_in_use),
        "__slurmctld_forced": bool(controller.activation),
        "__slurmctld_reconfigure": controller.activation == actions.RECONFIGURE,
        "__slurmctld_keeps_state": controller.keeps_state,
        "__slurmctld_declared_states": dict(controller.declared_states),
        "__slurmctld_risks": [{**risk._asdict(), "names": [*risk.names]} for risk in risks],
        "__slurmctld_down": {node: lines[node].text("Reason") for node in plan.marked_down},
        "__slurmctld_awaited": hostlist.fold(awaited),
        "__slurm_backup_restored": [one._asdict() for one in plan.restored],
        "__clustergen_withdrawn_roles": withdrawn,
    }
    addresses = {node: address for node, address in plan.retired if address != node}
    return Orders(groups, variables, addresses)


def for_a_batch(batch: Sequence[str], clearance: Clearance) -> Orders:
    groups = dict.fromkeys(("nvidia_driver", "driver_install", "drained"), batch)
    return Orders(groups, clearance.variables(), {})
