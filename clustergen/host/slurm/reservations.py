"""Makes, changes and deletes the declared reservations, and no others."""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path

from clustergen.findings import Json, Refused
from clustergen.host.core.programs import run
from clustergen.host.core.state import read_json, write_json
from clustergen.host.slurm import scontrol
from clustergen.host.spec import reservations, settings
from clustergen.host.spec.reservations import Verb, Wanted
from clustergen.host.spec.slurm_state import Reservation


def _record() -> Path:
    """Beside Slurm's own state, it follows a failover and a restore."""
    return Path(settings.read().state_dir or "/var/spool", "clustergen-reservations.json")


def ours() -> dict[str, Json]:
    return read_json(_record()) or {}


def local_time() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S")


def _arguments(wanted: Wanted, live: Reservation | None, now: str) -> list[str]:
    """Slurm takes no start in the past, and no new one for a reservation that has begun."""
    wanted = wanted.next_at(now)
    arguments = [f"EndTime={wanted.end}", f"Nodes={wanted.nodes}"]
    if not (live and live.start <= now and wanted.start <= now):
        arguments.insert(0, f"StartTime={wanted.start if wanted.start > now else 'now'}")
    for key, names, had in (
        ("Users", wanted.users, live and live.users),
        ("Accounts", wanted.accounts, live and live.accounts),
    ):
        arguments += [f"{key}={names}"] if names or had else []
    dropped = [f for f in ("MAINT", "DAILY", "WEEKLY") if live and f in live.flags]
    flags = [*wanted.flags, *(f"-{flag}" for flag in dropped if flag not in wanted.flags)]
    return [*arguments, f"Flags={','.join(flags)}"]


def _scontrol(verb: str, name: str, *arguments: str) -> None:
    done = run("scontrol", verb, f"ReservationName={name}", *arguments)
    if not done.ok:
        message = f"Slurm would not {verb} reservation {name}: {done.complaint}"
        fix = f"correct reservations.{name}; `scontrol show reservation` lists the others"
        raise Refused.of("reservation-refused", message, fix)


def converge(declared: Mapping[str, Json], dry_run: bool) -> Json:
    wanted, record = {name: Wanted(**one) for name, one in declared.items()}, ours()
    if not (wanted or record):
        return {"changed": False, "changes": []}
    live, now = {one.name: one for one in scontrol.reservations()}, local_time()
    in_use = {job.reservation for job in scontrol.jobs()}
    work = list(reservations.compare(wanted, list(live.values()), record, in_use, now))
    if foreign := [name for verb, name in work if verb == Verb.FOREIGN]:
        message = f"reservation {foreign[0]} was made by hand"
        raise Refused.of("reservation-refused", message, "give the declared one another name")
    work = [one for one in work if one.verb in (Verb.CREATE, Verb.UPDATE, Verb.DELETE)]
    for verb, name in work if not dry_run else ():
        if verb == Verb.DELETE:
            _scontrol(verb, name)
            del record[name]
        else:
            # It is ours from before it exists, so that an interrupted run can go on.
            record[name] = {"wanted": wanted[name]._asdict()}
            write_json(_record(), record)
            _scontrol(verb, name, *_arguments(wanted[name], live.get(name), now))
            made = next(one for one in scontrol.reservations() if one.name == name)
            record[name]["showed"] = reservations.as_shown(wanted[name], made)
        write_json(_record(), {n: one for n, one in record.items() if n in wanted or n in live})
    return {"changed": bool(work), "changes": [f"{verb} reservation {name}" for verb, name in work]}
