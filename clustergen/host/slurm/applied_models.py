"""The models that were applied, kept on the controller for `plan` and `rollback`."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from clustergen import hostlist
from clustergen.findings import Json
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.spec.applied import (
    Applied,
    AppliedModels,
    Ending,
    Origin,
    field_digests,
    meaning,
)

_HOME = STATE / "applied"
FORMAT = 1
_STEPS_KEPT = 50
_COMPARED = 50  # how many of the newest records a plan compares its model with


def _paths() -> list[Path]:
    return sorted(_HOME.glob("[0-9]*.json"))


def _all() -> list[Json]:
    return list(filter(None, map(read_json, _paths())))


def record(
    origin: Origin, model: Json, scripts: Json, outcome: Ending, steps: Sequence[str]
) -> Json:
    """An apply records itself as begun, and at its end as done, partial, failed or reverted."""
    newest = max(_paths(), default=None)
    is_open = newest and (read_json(newest) or {}).get("outcome") == Ending.BEGUN
    number = (int(newest.stem) if newest else 0) + (outcome == Ending.BEGUN or not is_open)
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry = {"format": FORMAT, "number": number, "when": when, "outcome": outcome}
    entry |= origin._asdict()
    about = {"model": json.dumps(model), "scripts": scripts, "steps": steps[:_STEPS_KEPT]}
    write_json(_HOME / f"{number:06d}.json", {**entry, **about})
    return entry


def _origin(entry: Json) -> Origin:
    return Origin(**{field: entry[field] for field in Origin._fields if field in entry})


def _hosts_of(model: Json) -> dict[str, str]:
    groups = model.get("nodes", {}).items()
    lists = [group.get("hosts", name) for name, group in groups if group.get("managed", True)]
    accounting = model.get("accounting", {})
    lists += [model["controllers"], model.get("login", "")]
    lists += [accounting.get("host", "")] if accounting.get("managed", True) else []
    addresses = {
        host: address
        for table in ("hostnames", "addresses")
        for hosts, values in model.get(table, {}).items()
        for host, address in zip(hostlist.expand(hosts), hostlist.expand(values))
    }
    return {host: addresses.get(host, host) for one in lists for host in hostlist.expand(one)}


def ever_declared() -> list[Json]:
    return [json.loads(entry["model"]) for entry in _all()]


def history() -> AppliedModels:
    records = [
        entry
        for entry in filter(None, map(read_json, _paths()[-_COMPARED:]))
        if entry["outcome"] != Ending.REVERTED
    ]
    models = [json.loads(entry["model"]) for entry in records]
    digests = [field_digests(model, entry["scripts"]) for model, entry in zip(models, records)]
    applied = [
        Applied(
            entry["number"],
            entry["when"],
            _origin(entry),
            {
                path: (before.get(path, ""), after.get(path, ""))
                for path in {**before, **after}
                if before.get(path) != after.get(path)
            },
        )
        for entry, before, after in zip(records, [*digests[:1], *digests], digests)
    ]
    last_done = max(
        (n for n, entry in enumerate(records) if entry["outcome"] == Ending.DONE), default=0
    )
    hosts = {host: address for m in models[last_done:] for host, address in _hosts_of(m).items()}
    return AppliedModels(applied, hosts)


def _changed_fields(before: Json, after: Json) -> Iterator[str]:
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from (f"{key}.{field}" for field in _changed_fields(old, new))
        elif old != new:
            yield key


def applied(number: int | None = None) -> Json:
    """Every record without its model; and with it, the one asked for or the one to go back to.

    That is the last one to be applied whole whose model differs from the newest.
    """
    records = _all()
    models = [meaning(json.loads(entry["model"]), entry["scripts"]) for entry in records]
    good = [
        r
        for r, model in zip(records, models)
        if r["outcome"] == Ending.DONE and model != models[-1]
    ]
    chosen = [entry for entry in records if entry["number"] == number] if number else good
    listing = [
        {
            **{key: entry[key] for key in ("number", "who", "when", "outcome")},
            "commit": entry.get("commit") or None,
            "is_edited": entry.get("is_edited", False),
            "fields": list(_changed_fields(before, model)),
            "steps": entry.get("steps", []),
        }
        for entry, before, model in zip(records, [*models[:1], *models], models)
    ]
    return {"records": listing, "chosen": chosen[-1] if chosen else None}
