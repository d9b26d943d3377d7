"""The models that were applied, kept on the controller for `rollback`."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence

from clustergen.findings import Json
from clustergen.host.core.state import STATE, read_json, write_json

_HOME = STATE / "applied"
FORMAT = 1
_STEPS_KEPT = 50


def _all() -> list[Json]:
    return list(filter(None, map(read_json, sorted(_HOME.glob("[0-9]*.json")))))


def record(who: str, model: Json, scripts: Json, outcome: str, steps: Sequence[str]) -> Json:
    """An apply records itself as begun, and at its end as done, partial, failed or reverted."""
    newest = max(_HOME.glob("[0-9]*.json"), default=None)
    is_open = newest and (read_json(newest) or {}).get("outcome") == "begun"
    number = (int(newest.stem) if newest else 0) + (outcome == "begun" or not is_open)
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry = {"format": FORMAT, "number": number, "who": who, "when": when, "outcome": outcome}
    about = {"model": json.dumps(model), "scripts": scripts, "steps": steps[:_STEPS_KEPT]}
    write_json(_HOME / f"{number:06d}.json", {**entry, **about})
    return entry


def _meaning(entry: Json) -> Json:
    """The model with its files' contents in place of their paths, and without the way to it."""
    model: Json = {**json.loads(entry["model"]), "files": entry["scripts"], "ssh": None}
    for repository in model.get("packages", {}).get("repositories", {}).values():
        repository.pop("key", None)
    model.get("directory", {}).pop("ca_file", None)
    return model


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
    models = list(map(_meaning, records))
    good = [
        r for r, model in zip(records, models) if r["outcome"] == "done" and model != models[-1]
    ]
    chosen = [entry for entry in records if entry["number"] == number] if number else good
    listing = [
        {
            **{key: entry[key] for key in ("number", "who", "when", "outcome")},
            "fields": list(_changed_fields(before, model)),
            "steps": entry.get("steps", []),
        }
        for entry, before, model in zip(records, [*models[:1], *models], models)
    ]
    return {"records": listing, "chosen": chosen[-1] if chosen else None}
