"""Keeps the budgets and the last days of the model in force, between one `apply` and the next."""

from __future__ import annotations

import datetime
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from clustergen.findings import Json, Refused
from clustergen.host.core import apply_lock, atomic
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.slurm import account_commands, account_reading, budgets, daemons, scontrol
from clustergen.host.spec import settings, terms
from clustergen.host.spec.associations import Associations, Entry, EntryChange, Kind, differences
from clustergen.host.spec.budgets import ON_ALL_JOBS, ON_ONE_JOB

LAST_RUN = STATE / "terms-kept.json"


def _path() -> Path:
    """Every controller sees the state folder, and its backups have the terms of their time."""
    return Path(settings.read().state_dir or STATE, "clustergen-terms.json")


def today() -> str:
    return str(datetime.date.today())


def recorded() -> Associations | None:
    data = read_json(_path())
    return Associations.from_json(data) if data else None


def record(declared: Associations) -> None:
    if (own := terms.terms_of(declared)).entries:
        write_json(_path(), own.to_json())
    elif _path().exists():
        atomic.remove(_path())


def _is_safe(running: Mapping[str, str]) -> bool:
    """Otherwise Slurm kills the running jobs of an account that reaches its limit."""
    return "safe" in running.get("accountingstorageenforce", "").split(",")


def _of_budgets(
    own: Associations, stored: Associations, running: Mapping[str, str]
) -> Iterator[EntryChange]:
    known = stored.keys
    declared = {n: b for n, b in terms.budgets_of(own).items() if ("account", n, "") in known}
    below = [e.name for e in own.entries if e.values.get(terms.UNDER_BUDGET) and e.key in known]
    if running and not _is_safe(running):
        lifted = dict.fromkeys((ON_ALL_JOBS, ON_ONE_JOB), "")
        entries = [Entry(Kind.ACCOUNT, name, "", lifted, partial=True) for name in declared]
    else:
        entries = list(budgets.limits(declared, below, stored, running)) if declared else []
    return differences(Associations(own.cluster, entries, {}), stored)


def enforce(own: Associations) -> list[str]:
    """Returns what has ended."""
    running = scontrol.settings()
    if not running:
        fix = "see `systemctl status slurmctld`"
        raise Refused.of("controller-down", "slurmctld does not answer", fix)
    stored = account_reading.read(own.cluster)
    ended = list(terms.expiries(own, stored, today()))
    account_commands.carry_out(own.cluster, ended)
    account_commands.carry_out(own.cluster, list(_of_budgets(own, stored, running)))
    if terms.budgets_of(own) and not _is_safe(running):
        message = "no budget is held, because AccountingStorageEnforce of slurmctld lacks safe"
        raise Refused.of("budget-bypassed", message, "run `clustergen apply` without --only")
    write_json(LAST_RUN, time.time())
    return list(map(str, ended))


def before_slurmctld_starts(declared: Associations) -> None:
    """A restored state and a restored database need not agree on what an account has used."""
    if not terms.budgets_of(declared) or daemons.is_active("slurmctld"):
        return
    stored = account_reading.read(declared.cluster)
    # Only limits that are there already: the others have to wait for a slurmctld that has `safe`.
    held = [c for c in _of_budgets(declared, stored, {}) if ON_ONE_JOB in (c.before or {})]
    account_commands.carry_out(declared.cluster, held)


def keep() -> Json:
    """What the timer runs on every controller."""
    if not scontrol.is_in_charge():
        return {"ended": []}
    with apply_lock.alone("accounts"):
        own = recorded()
        return {"ended": enforce(own) if own else []}
