"""The models that were applied, kept on the controller for `rollback`."""

from __future__ import annotations

import json
import time

from clustergen.findings import Json
from clustergen.node.receipts import STATE, write_json

_HOME = STATE / "applied"
FORMAT = 1


def _all() -> list[Json]:
    return [json.loads(path.read_text()) for path in sorted(_HOME.glob("[0-9]*.json"))]


def record(who: str, model: Json, scripts: Json, outcome: str) -> Json:
    """An apply records itself as begun, and at its end as done, partial, failed or reverted."""
    paths = sorted(_HOME.glob("[0-9]*.json"))
    last: Json = json.loads(paths[-1].read_text()) if paths else {"number": 0, "outcome": "done"}
    number = last["number"] + (outcome == "begun" or last["outcome"] != "begun")
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry = {"format": FORMAT, "number": number, "who": who, "when": when, "outcome": outcome}
    write_json(
        _HOME / f"{number:06d}.json", {**entry, "model": json.dumps(model), "scripts": scripts}
    )
    return entry


def applied(number: int | None = None) -> Json:
    """Every record without its model; and with it, the one asked for or the one to go back to."""
    records = _all()
    good = [entry for entry in records[:-1] if entry["outcome"] == "done"]
    chosen = [entry for entry in records if entry["number"] == number] if number else good
    listing = [
        {key: entry[key] for key in ("number", "who", "when", "outcome")} for entry in records
    ]
    return {"records": listing, "chosen": chosen[-1] if chosen else None}
