"""Which roles each host is due for, by its receipts. Pure."""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from clustergen import hostlist
from clustergen.deploy.costs import INSTALL, REBOOT, RESTART, WRITE, Step
from clustergen.fleet.observe import Drift, HostState
from clustergen.rendering.role_inputs import ROLE_HOSTS

# What `--only` may name.
PARTS = {
    "base": ("slurm_base", "munge"),
    "driver": ("nvidia_driver",),
    "database": ("mariadb", "slurmdbd"),
    "slurm": ("slurm_config", "slurmctld", "slurmd"),
    "accounts": ("slurm_accounts",),
}
_SUBJECTS = {
    "slurm_base": "clustergen's node code and Slurm's commands",
    "slurm_config": "Slurm's files",
    "nvidia_driver": "the NVIDIA driver",
    "mariadb": "MariaDB",
}


def _drifted(drift: Drift) -> str:
    if drift.kind == "files":
        fate = "was removed" if drift.now == "absent" else "edited by hand"
        return f"{PurePosixPath(drift.name).name} {fate}"
    return f"{drift.name} is now {drift.now}"


def _reasons(
    role: str, digest: str, state: HostState, primary: HostState
) -> Iterator[tuple[str, str]]:
    receipt, subject = state.receipts.get(role), _SUBJECTS.get(role, role)
    action = WRITE if role in ("slurm_config", "slurm_base", "nvidia_driver") else RESTART
    if receipt is None and role == "nvidia_driver" and not state.has_driver:
        yield "install the NVIDIA driver, which needs a reboot", REBOOT
    elif receipt is None:
        yield f"set up {subject}", INSTALL
    elif role == "slurm_config" and state.open_change:
        yield "finish an interrupted change of Slurm's files", action
    else:
        yield from ((_drifted(drift), action) for drift in receipt.drift)
        if receipt.digest != digest:
            yield f"update {subject}", action
        if role == "munge" and state.munge_key != primary.munge_key:
            yield "its munge key is not the controller's", action


def due_by_receipts(
    states: Mapping[str, HostState], groups: Mapping[str, list[str]], digests: Mapping[str, str]
) -> dict[str, dict[str, list[tuple[str, str]]]]:
    """For each role, its hosts that need it, each with the reasons and their actions."""
    primary = states[groups["slurm_primary"][0]]
    return {
        role: {
            host: reasons
            for host in groups[group]
            if host in states
            and (reasons := list(_reasons(role, digests[role], states[host], primary)))
        }
        for role, group in ROLE_HOSTS.items()
        if role != "slurm_accounts"  # it is compared with the database itself
    }


def steps_for(due: Mapping[str, Mapping[str, list[tuple[str, str]]]]) -> Iterator[Step]:
    alike: dict[tuple[str, str], list[str]] = {}
    for hosts in due.values():
        for host, reasons in hosts.items():
            for reason in reasons:
                alike.setdefault(reason, []).append(host)
    for (text, action), names in alike.items():
        yield Step(f"{hostlist.fold(names)}: {text}", action, tuple(names))
