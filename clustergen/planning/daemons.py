"""How slurmctld and each slurmd come to run on the new files."""

from collections.abc import Collection

from clustergen.host.spec.observed import Observation
from clustergen.planning import changes, roles
from clustergen.planning.plan import Options
from clustergen.planning.running import HARDWARE, Running
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles.daemons import slurmd_stamp
from clustergen.steps import Action, Due

# A node whose declaration changes may need a plugin that it lacks.
NEEDS_PREFLIGHT = (Action.STOP_AND_START, Action.UPGRADE)


def activation_of(desired: Desired, seen: Observation, now: Running, is_due: bool) -> Action | None:
    """`is_due`: slurmctld's role runs anyway, and would restart it on a new unit or program."""
    primary = seen.hosts[desired.primary]
    needed = changes.activation(now.changes)
    if not needed and _has_other_files(desired, seen, desired.primary):
        needed = Action.RECONFIGURE
    is_away = not primary.loaded.get("slurmctld") or "slurmctld" not in primary.running
    is_stale = roles.needs_restart(desired, seen, desired.primary, "slurmctld")
    runs_anyway = is_due or needed or seen.controller.partitions_to_close
    return Action.RESTART if is_away or (is_stale and runs_anyway) else needed


def plan_nodes(
    due: Due,
    desired: Desired,
    seen: Observation,
    activation: Action | None,
    drained: Collection[str],
    options: Options,
) -> None:
    """Adds an action for each running slurmd that has not read the files of the model."""
    loaded = seen.hosts[desired.primary].loaded.get("slurmctld") or {}
    controllers = slurmd_stamp(loaded, seen.controller.texts.get(HARDWARE, ""))
    # A configless slurmd cannot start while its controller is stopped.
    all_stop = activation == Action.RESTART and desired.site.cluster.slurm.configless
    for host in (host for host in desired.groups["slurm_compute"] if host in seen.hosts):
        state = seen.hosts[host]
        stamp = (state.loaded.get("slurmd") or {}).get("stamp")
        if stamp == desired.stamp or "slurmd" not in state.running:
            continue
        if host in drained or all_stop:
            reason = "stop slurmd, and start it once slurmctld runs on the new files"
            roles.add(due, host, "slurmd", Action.STOP_AND_START, reason)
        elif "slurmd" not in state.receipts:  # it is set up, which restarts it
            continue
        elif activation == Action.RESTART:
            reason = "restart slurmd while slurmctld is stopped"
            roles.add(due, host, "slurmd", Action.RESTART_PAUSED, reason)
        elif stamp == controllers and (host, "slurm_config") in due:
            roles.add(due, host, "slurm_config", Action.RECONFIGURE)
        elif options.includes(host):
            roles.add(due, host, "slurmd", Action.RESTART, "slurmd catches up")


def plan_controllers(
    due: Due,
    desired: Desired,
    seen: Observation,
    activation: Action | None,
    halts: bool,
    options: Options,
) -> None:
    """`halts`: slurmctld is stopped for an upgrade or a restore."""
    for host in (host for host in desired.groups["slurm_controllers"] if host in seen.hosts):
        if halts:
            roles.add(due, host, "slurmctld", Action.STOP_AND_START)
        elif activation and host == desired.primary:
            roles.add(due, host, "slurmctld", activation)
        elif activation:
            roles.add(due, host, "slurmctld", Action.RESTART, "restart the backup slurmctld")
        elif options.includes(host) and _has_other_files(desired, seen, host):
            roles.add(due, host, "slurmctld", Action.RESTART, "the backup slurmctld catches up")
    if seen.controller.partitions_to_close and (desired.primary, "slurmctld") not in due:
        reason = "close the partitions that an interrupted apply has left open"
        roles.add(due, desired.primary, "slurmctld", Action.WRITE, reason)


def _has_other_files(desired: Desired, seen: Observation, host: str) -> bool:
    loaded = seen.hosts[host].loaded.get("slurmctld") or {}
    read = {path: digest for path, digest in loaded.items() if path.startswith("/etc/slurm/")}
    return read != desired.controller_reads
