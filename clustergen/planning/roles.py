"""Which roles each host is due for by its receipts, and what each of them will do there."""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from clustergen import hostlist
from clustergen.host.slurm.daemons import UNITS
from clustergen.host.spec.observed import Drift, HostState, Observation
from clustergen.host.spec.settings import BACKUP_SSH_KEY, KEYS
from clustergen.planning import plan
from clustergen.planning.plan import INSTALL, RESTART, WITHDRAW, WRITE, Step
from clustergen.rendering.desired import Desired
from clustergen.rendering.digests import digest, loads_the_same
from clustergen.rendering.roles.table import ROLES

NEW_FILES = "update Slurm's files"
# How a step shows the actions that are no kind of step themselves.
_SHOWN_AS = {
    plan.RESTART_PAUSED: RESTART,
    plan.STOP_AND_START: RESTART,
    plan.UPGRADE: INSTALL,
    WITHDRAW: WRITE,
}


class Work(NamedTuple):
    action: str
    reasons: tuple[str, ...] = ()  # none, where another step of the plan says why


Due = dict[tuple[str, str], Work]  # by host and role


def add(due: Due, host: str, role: str, action: str, *reasons: str) -> None:
    """The new action takes the place of the old one, unless that was to install the role."""
    before = due.get((host, role), Work(action))
    keeps = before.action == INSTALL and action in (WRITE, plan.RECONFIGURE, RESTART)
    due[host, role] = Work(INSTALL if keeps else action, before.reasons or reasons)


def _drifted(drift: Drift) -> str:
    if drift.name in KEYS.values() and drift.now != "absent":
        return f"{PurePosixPath(drift.name).name} was replaced"
    if drift.kind == "files":
        fate = "was removed" if drift.now == "absent" else "edited by hand"
        return f"{PurePosixPath(drift.name).name} {fate}"
    state = drift.now.strip().replace(" ", " and ") if drift.kind == "units" else drift.now
    return f"{drift.name} is now {state}"


def needs_restart(desired: Desired, seen: Observation, host: str, daemon: str) -> bool:
    """For the role's own files. Slurm's files are a matter of the whole cluster."""
    state = seen.hosts[host]
    loaded = set((state.loaded.get(daemon) or {}).values())
    wanted: set[str | None] = {digest(desired.files[name]) for name in desired.roles[daemon].files}
    if daemon == "munge":
        wanted = {seen.hosts[desired.primary].munge_key}
    database = desired.site.cluster.accounting.database
    # A plan does not read the password, and so cannot tell whether it has changed.
    has_password = daemon == "slurmdbd" and bool(database.password_file or database.password_env)
    is_current = daemon in state.running and daemon not in state.outdated and wanted <= loaded
    return has_password or not is_current


def update_of(desired: Desired, seen: Observation, host: str, role: str) -> str:
    """What it takes to bring a role up to date."""
    if role not in seen.hosts[host].receipts:
        return INSTALL
    if role in UNITS:
        return RESTART if needs_restart(desired, seen, host, role) else WRITE
    return RESTART if ROLES[role].restarts else WRITE


def _reasons(
    role: str, wanted: str, state: HostState, primary: HostState, secrets: Mapping[str, str]
) -> Iterator[str]:
    receipt, subject = state.receipts.get(role), ROLES[role].subject
    if receipt is None:
        yield f"set up {subject}"
    elif role == "slurm_config" and state.open_change:
        yield "finish an interrupted change of Slurm's files"
    else:
        yield from map(_drifted, receipt.drift)
        if receipt.digest != wanted:
            yield f"update {subject}"
        if role == "munge" and state.munge_key != primary.munge_key:
            yield "its munge key is not the controller's"
        if (key := ROLES[role].key) and state.secrets.get(key) != primary.secrets.get(key):
            yield f"its {PurePosixPath(key).name} is not the controller's"
        if role in secrets and state.secrets.get(ROLES[role].secret_file) != secrets[role]:
            yield f"a secret of {subject} changes"


def _keeps_running(desired: Desired, seen: Observation, host: str, role: str) -> bool:
    """Whether the role is due only for its own code, which the role's service does not load."""
    state = seen.hosts[host]
    if not (ROLES[role].restarts and (receipt := state.receipts.get(role))):
        return False
    others = _reasons(role, receipt.digest, state, seen.hosts[desired.primary], desired.secrets)
    return loads_the_same(receipt.digest, desired.digest(role, host)) and not any(others)


def _is_not_let_in(sender: HostState, keeper: HostState) -> bool:
    receipt = sender.receipts.get("backup_sender")
    gets_a_new_key = not receipt or any(drift.name == BACKUP_SSH_KEY for drift in receipt.drift)
    return gets_a_new_key or not set(sender.backup_keys) <= set(keeper.backup_keys)


def by_receipts(desired: Desired, seen: Observation) -> Due:
    primary, due = seen.hosts[desired.primary], Due()
    for role, kind in ROLES.items():
        if role in ("slurm_accounts", "slurm_reservations"):  # these are compared with Slurm itself
            continue
        members = set(desired.groups[kind.group])
        for host, state in seen.hosts.items():
            if host in members:
                wanted = desired.digest(role, host)
                if reasons := tuple(_reasons(role, wanted, state, primary, desired.secrets)):
                    runs_on = _keeps_running(desired, seen, host, role)
                    action = WRITE if runs_on else update_of(desired, seen, host, role)
                    due[host, role] = Work(action, reasons)
            elif kind.optional and role in state.receipts:
                due[host, role] = Work(WITHDRAW, (f"stop managing {kind.subject}",))
    for host in (host for host in desired.groups["slurm_watcher"] if host in seen.hosts):
        if desired.webhook and seen.hosts[host].webhook != desired.webhook:
            add(due, host, "slurm_watch", RESTART, "the webhook's address changes")
    for keeper in (host for host in desired.groups["slurm_backup_keeper"] if host in seen.hosts):
        for host in (h for h in desired.groups["slurm_backup_senders"] if h in seen.hosts):
            if _is_not_let_in(seen.hosts[host], seen.hosts[keeper]):
                add(due, keeper, "backup_keeper", WRITE, f"take the backups of {host}")
    return due


def steps(due: Mapping[tuple[str, str], Work], without: str = "") -> Iterator[Step]:
    """Hosts with the same reason share a step."""
    grouped: dict[tuple[str, str], list[str]] = {}
    for (host, role), (action, reasons) in due.items():
        # A node's reconfigure is the controller's doing, and the plan shows that once.
        shown = WRITE if role == "slurm_config" and action != INSTALL else action
        for reason in (reason for reason in reasons if reason != without):
            grouped.setdefault((reason, _SHOWN_AS.get(shown, shown)), []).append(host)
    for (text, action), hosts in grouped.items():
        yield Step(f"{hostlist.fold(hosts)}: {text}", action, tuple(hosts))
