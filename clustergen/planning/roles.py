"""Which roles each host is due for by its receipts, and what each of them will do there."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from clustergen import hostlist
from clustergen.host.slurm.daemons import UNITS
from clustergen.host.spec.observed import Drift, HostState, Listed, Observation
from clustergen.host.spec.settings import KEYS
from clustergen.host.system.secret_files import digest_of
from clustergen.rendering.desired import Desired
from clustergen.rendering.digests import digest, loads_the_same
from clustergen.rendering.roles.table import ROLES
from clustergen.services.spec import RoleSpec, Situation
from clustergen.steps import Action, Due, Step, Work

# How a step shows the actions that are no kind of step themselves.
_SHOWN_AS = {
    Action.RESTART_PAUSED: Action.RESTART,
    Action.STOP_AND_START: Action.RESTART,
    Action.UPGRADE: Action.INSTALL,
    Action.WITHDRAW: Action.WRITE,
}


def add(due: Due, host: str, role: str, action: Action, *reasons: str) -> None:
    """The new action takes the place of the old one, unless that was to install the role."""
    before = due.get((host, role), Work(action))
    keeps = before.action == Action.INSTALL and action in (
        Action.WRITE,
        Action.RECONFIGURE,
        Action.RESTART,
    )
    due[host, role] = Work(Action.INSTALL if keeps else action, before.reasons or reasons)


def _drifted(drift: Drift) -> str:
    if drift.name in KEYS.values() and drift.now != "absent":
        return f"{PurePosixPath(drift.name).name} was replaced"
    if drift.kind == Listed.FILES:
        fate = "was removed" if drift.now == "absent" else "edited by hand"
        return f"{PurePosixPath(drift.name).name} {fate}"
    state = drift.now.strip().replace(" ", " and ") if drift.kind == Listed.UNITS else drift.now
    return f"{drift.name} is now {state}"


def needs_restart(desired: Desired, seen: Observation, host: str, daemon: str) -> bool:
    """For the role's own files. Slurm's files are a matter of the whole cluster."""
    state = seen.hosts[host]
    loaded = set((state.loaded.get(daemon) or {}).values())
    wanted: set[str | None] = {digest(desired.files[name]) for name in desired.roles[daemon].files}
    if daemon == "munge":
        wanted = {seen.hosts[desired.primary].munge_key}
    # After an interrupted change, a plan cannot tell which password the daemon has loaded.
    has_password = bool(ROLES[daemon].secret_sources(desired.site.cluster))
    is_current = daemon in state.running and daemon not in state.outdated and wanted <= loaded
    return has_password or not is_current


def update_of(desired: Desired, seen: Observation, host: str, role: str) -> Action:
    """What it takes to bring a role up to date."""
    if role not in seen.hosts[host].receipts:
        return Action.INSTALL
    if role in UNITS:
        return Action.RESTART if needs_restart(desired, seen, host, role) else Action.WRITE
    return Action.RESTART if ROLES[role].restarts else Action.WRITE


def _changes(
    spec: RoleSpec, state: HostState, primary: HostState, secrets: str | None
) -> Iterator[str]:
    """What makes a role due on a host that has its receipt, beside a new digest."""
    if spec.key == "munge" and state.munge_key != primary.munge_key:
        yield "its munge key is not the controller's"
    elif spec.key and state.secrets.get(path := KEYS[spec.key]) != primary.secrets.get(path):
        yield f"its {PurePosixPath(path).name} is not the controller's"
    # A host whose role has not recorded its secrets yet may have the same ones.
    if secrets not in (None, state.secrets.get(spec.secret_file, digest_of({}))):
        is_known = spec.secret_file in state.secrets
        yield f"a secret of {spec.subject} changes" if is_known else f"update {spec.subject}"


def _work(desired: Desired, seen: Observation, host: str, spec: RoleSpec) -> Work | None:
    state, wanted = seen.hosts[host], desired.digest(spec.name, host)
    if not (receipt := state.receipts.get(spec.name)):
        return Work(Action.INSTALL, (f"set up {spec.subject}",))
    if spec.name == "slurm_config" and state.open_change:
        return Work(Action.WRITE, ("finish an interrupted change of Slurm's files",))
    drifts = list(map(_drifted, receipt.drift))
    changes = list(
        _changes(spec, state, seen.hosts[desired.primary], desired.secrets.get(spec.name))
    )
    is_updated = receipt.digest != wanted
    if not (drifts or changes or is_updated):
        return None
    # The role may be due only for its own code, which its service does not load.
    runs_on = spec.restarts and loads_the_same(receipt.digest, wanted) and not (drifts or changes)
    reasons = (*drifts, *([f"update {spec.subject}"] if is_updated else []), *changes)
    action = Action.WRITE if runs_on else update_of(desired, seen, host, spec.name)
    return Work(action, tuple(dict.fromkeys(reasons)))


def by_receipts(desired: Desired, seen: Observation) -> Due:
    due = Due()
    for role, spec in ROLES.items():
        if role in ("slurm_accounts", "slurm_reservations"):  # these are compared with Slurm itself
            continue
        members = set(desired.groups[spec.group])
        for host, state in seen.hosts.items():
            if host in members and (work := _work(desired, seen, host, spec)):
                due[host, role] = work
            elif host not in members and spec.optional and role in state.receipts:
                due[host, role] = Work(Action.WITHDRAW, (f"stop managing {spec.subject}",))
        for host, reason in spec.also_due(Situation(desired.site, desired.groups, seen, due)):
            add(due, host, role, Action.WRITE, reason)
    return due


def steps(due: Due, are_files_explained: bool) -> Iterator[Step]:
    """Hosts with the same reason share a step. Other steps may say how Slurm's files change."""
    without = f"update {ROLES['slurm_config'].subject}" if are_files_explained else ""
    grouped: dict[tuple[str, Action], list[str]] = {}
    for (host, role), (action, reasons) in due.items():
        # A node's reconfigure is the controller's doing, and the plan shows that once.
        shown = Action.WRITE if role == "slurm_config" and action != Action.INSTALL else action
        for reason in (reason for reason in reasons if reason != without):
            grouped.setdefault((reason, _SHOWN_AS.get(shown, shown)), []).append(host)
    for (text, action), hosts in grouped.items():
        yield Step(f"{hostlist.fold(hosts)}: {text}", action, tuple(hosts))
