"""Written is not loaded: what each daemon has read, and whether it answers.

Ansible's handlers die with an interrupted run. A record on the host does not.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from clustergen.findings import Json, Refused, Word
from clustergen.host.core.programs import Result, output, run
from clustergen.host.core.state import STATE, file_digest, read_json, write_json
from clustergen.host.spec import declaration
from clustergen.host.system import job_guard
from clustergen.host.system.units import UnitStates, unit_states

UNITS = ("munge", "mariadb", "slurmdbd", "slurmctld", "slurmd")


class Allowed(Word):
    """The most that a plan lets a role do to its daemon."""

    KEEP = "keep"
    RECONFIGURE = "reconfigure"
    RESTART = "restart"


WAIT_SECONDS = 120
_CONVERSION_SECONDS = 24 * 3600  # after an upgrade, slurmdbd converts its tables before it answers
_UNATTENDED_SECONDS = 120  # well within SlurmdTimeout's default, after which a node's jobs end


def _ask_slurmd() -> Result:
    """scontrol tries loopback unless it is told the node. Under NoInAddrAny, nothing is there."""
    question = ("scontrol", "show", "slurmd")
    answer = run(*question, timeout=10)
    if answer.ok:
        return answer
    try:
        node = declaration.for_this_host().node
    except Refused:  # a playbook of the site's own declares no hardware
        node = os.uname().nodename.partition(".")[0]
    return run("env", f"SLURMD_NODENAME={node}", *question, timeout=10)


_QUESTIONS: dict[str, Callable[[], Result]] = {
    "munge": lambda: run("unmunge", stdin=run("munge", "--no-input", timeout=5).out, timeout=5),
    "mariadb": lambda: run("mariadb", "--execute", "SELECT 1", timeout=10),
    "slurmdbd": lambda: run("sacctmgr", "-nP", "show", "cluster", timeout=10),
    "slurmctld": lambda: run("scontrol", "show", "partition", timeout=10),
    "slurmd": _ask_slurmd,
}


def _record(unit: str) -> Path:
    return STATE / "loaded" / f"{unit}.json"


def loaded(unit: str) -> dict[str, str | None] | None:
    digests: dict[str, str | None] | None = read_json(_record(unit))
    return digests


def _written(files: Sequence[str], stamp: str) -> dict[str, str | None]:
    """`stamp` stands for what the daemon fetches from elsewhere, as a configless slurmd does."""
    return {"stamp": stamp, **{path: file_digest(path) for path in files}}


def is_active(unit: str) -> bool:
    return run("systemctl", "is-active", "--quiet", unit).ok


def _was_replaced(pid: str) -> bool:
    try:
        return str(Path(f"/proc/{pid}/exe").readlink()).endswith(" (deleted)")
    except OSError:
        return False


def running_among(states: UnitStates) -> dict[str, bool]:
    """The active daemons, and whether each still runs a program that an upgrade has removed."""
    return {
        unit: _was_replaced(shown["MainPID"])
        for unit, shown in states.items()
        if shown.get("ActiveState") in ("active", "reloading")
    }


def running(units: Sequence[str] = UNITS) -> dict[str, bool]:
    return running_among(unit_states(units))


def runs_on_its_files(unit: str) -> bool:
    """Whether the daemon answers, and what it last loaded is what is on the disk."""
    record = loaded(unit) or {}
    same = all(file_digest(path) == digest for path, digest in record.items() if path != "stamp")
    return bool(record) and same and is_active(unit) and _QUESTIONS[unit]().ok


def last_words(unit: str) -> str:
    journal = run("journalctl", "--unit", unit, "--lines=200", "--output=cat", "--no-pager").out
    lines = journal.splitlines()
    logged = run("tail", "-n", "50", f"/var/log/slurm/{unit}.log").out.splitlines()
    lines += [line for line in logged if line.partition("] ")[2] not in journal]
    grave = [line for line in lines if "error" in line.lower() or "fatal" in line.lower()]
    return "\n".join(f"    {line}" for line in list(dict.fromkeys(grave or lines))[-8:])


def _await_answer(unit: str, seconds: float) -> None:
    """A unit is active long before its daemon serves, so this asks it a real question."""
    deadline = time.monotonic() + seconds
    while True:
        state = run("systemctl", "is-active", unit).out.strip()
        answer = _QUESTIONS[unit]() if state == "active" else Result(1, "", f"its unit is {state}")
        if answer.ok:
            return
        if state in ("failed", "inactive") or time.monotonic() > deadline:
            message = f"{unit} does not answer: {answer.complaint}\n{last_words(unit)}"
            raise Refused.of("daemon-down", message, f"see `journalctl -u {unit}` on the host")
        time.sleep(0.2)


def converge(
    unit: str,
    files: Sequence[str],
    stamp: str,
    dry_run: bool,
    allowed: Allowed = Allowed.RESTART,
    forced: bool = False,
    upgraded: bool = False,
) -> Json:
    """Has the daemon enabled, running on these files, and answering.

    It refuses if that takes more than is `allowed`. `forced` is for a daemon that is known to have
    read other files than its record says.
    """
    written, active = _written(files, stamp), running([unit])
    before = (loaded(unit) if active else None) or {}
    changed = {key for key in {**written, **before} if written.get(key) != before.get(key)}
    changed |= {"its program"} if active.get(unit) else set()
    rereads = allowed == Allowed.RECONFIGURE and all(
        key.startswith("/etc/slurm/") for key in changed
    )
    if (changed or forced) and allowed != Allowed.RESTART and not rereads:
        cause = f"{', '.join(sorted(changed))} changed" if active else "it is not running"
        raise job_guard.unplanned(f"{unit} needs a restart, as {cause}")
    enable = not run("systemctl", "is-enabled", "--quiet", unit).ok
    if not dry_run:
        if enable:
            output("systemctl", "enable", unit)
        if (changed or forced) and rereads:
            _reconfigure()
        elif changed or forced:
            output("systemctl", "daemon-reload")
            run("systemctl", "reset-failed", unit)
            run("systemctl", "restart", unit, timeout=600)  # a failure is explained below
        _await_answer(unit, _CONVERSION_SECONDS if upgraded else WAIT_SECONDS)
        write_json(_record(unit), written)
    changes = [f"enable {unit}"] if enable else []
    if changed or forced:
        changes.append(f"{'reconfigure' if rereads else 'restart' if active else 'start'} {unit}")
    return {"changed": bool(changes), "changes": changes}


def _reconfigure() -> None:
    result = run("scontrol", "reconfigure", timeout=300)
    if not result.ok:
        message = f"slurmctld refused its new files: {result.complaint}\n{last_words('slurmctld')}"
        raise Refused.of("daemon-down", message, "correct the model")


def note_reloaded(unit: str, stamp: str) -> None:
    """The controller's reconfigure makes every running slurmd read its files again."""
    record = loaded(unit)
    if record and is_active(unit):
        write_json(_record(unit), {**record, "stamp": stamp})


def restart_stale(unit: str, files: Sequence[str], stamp: str, dry_run: bool) -> Json:
    return converge(unit, files, stamp, dry_run) if is_active(unit) else {"changed": False}


def restart(unit: str) -> Json:
    """After a revert, on whatever files there are now."""
    files = [path for path in loaded(unit) or () if path != "stamp"]
    stamp = "reverted" if unit == "slurmd" else ""
    return converge(unit, files, stamp, dry_run=False, forced=True)


def recover(unit: str, dry_run: bool) -> Json:
    """After a revert. A daemon that never left its previous files is not disturbed."""
    is_due = bool(loaded(unit)) and not runs_on_its_files(unit)
    return restart(unit) if is_due and not dry_run else {"changed": is_due}


def stop_stale(
    unit: str, files: Sequence[str], stamp: str, spared: Sequence[str] | None, dry_run: bool
) -> Json:
    """It starts again on a changed declaration, which is the end of any job that is not spared."""
    stale = is_active(unit) and loaded(unit) != _written(files, stamp)
    if not dry_run:
        job_guard.refuse_under_jobs("the change of this node's declaration", spared)
    if stale and not dry_run:
        if job_guard.jobs_here():  # they must outlive an apply that is killed before the start
            timer = (f"--on-active={_UNATTENDED_SECONDS}", "--timer-property=AccuracySec=1s")
            run("systemd-run", "--collect", *timer, "systemctl", "start", unit)
        output("systemctl", "stop", unit, timeout=120)
    return {"changed": stale}
