"""The declared reservations against Slurm's. Pure: the plan and the role share it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from clustergen.findings import Json, Word
from clustergen.host.spec.slurm_state import Reservation

PERIODS = {"daily": timedelta(days=1), "weekly": timedelta(weeks=1)}


class Verb(Word):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    FOREIGN = "foreign"  # this and the next two say why nothing is done
    OVER = "over"
    IN_USE = "in use"


class Wanted(NamedTuple):
    start: str  # in the controller's time, as ISO 8601
    end: str
    nodes: str = "ALL"
    users: str = "root"
    accounts: str = ""
    repeat: str = ""
    maintenance: bool = False

    def next_at(self, now: str) -> Wanted:
        """Its first occurrence that has not ended, if it repeats."""
        start, end, today = map(datetime.fromisoformat, (self.start, self.end, now))
        if not self.repeat or end > today:
            return self
        later = ((today - end) // PERIODS[self.repeat] + 1) * PERIODS[self.repeat]
        return self._replace(start=(start + later).isoformat(), end=(end + later).isoformat())

    @property
    def flags(self) -> list[str]:
        """With IGNORE_JOBS, the jobs that run there do not stand in its way, and run on."""
        return ["IGNORE_JOBS", *["MAINT"] * self.maintenance, *filter(None, [self.repeat.upper()])]


class ReservationChange(NamedTuple):
    verb: Verb
    name: str


def as_shown(wanted: Wanted, live: Reservation) -> list[object]:
    """What only an edit by hand changes. Slurm itself moves one that repeats or has all nodes."""
    times = [] if wanted.repeat else [live.start, live.end]
    nodes = "" if wanted.nodes == "ALL" else live.nodes
    return [*times, nodes, list(live.users), list(live.accounts)]


def compare(
    declared: Mapping[str, Wanted],
    live: Sequence[Reservation],
    ours: Mapping[str, Json],
    in_use: Collection[str],
    now: str,
) -> Iterator[ReservationChange]:
    """`ours` has, for each one that clustergen made, what was `wanted` and what Slurm `showed`."""
    there = {one.name: one for one in live}
    for name in (name for name in ours if name in there and name not in declared):
        yield ReservationChange(Verb.IN_USE if name in in_use else Verb.DELETE, name)
    # A maintenance window may lie over another reservation, but not the other way round.
    for name, wanted in sorted(declared.items(), key=lambda item: item[1].maintenance):
        is_as_made = name in ours and Wanted(**ours[name]["wanted"]) == wanted
        if name in there and name not in ours:
            yield ReservationChange(Verb.FOREIGN, name)
        elif wanted.next_at(now).end <= now:
            yield from [] if is_as_made else [ReservationChange(Verb.OVER, name)]
        elif name not in there:
            yield ReservationChange(Verb.CREATE, name)
        elif not is_as_made or ours[name].get("showed") != as_shown(wanted, there[name]):
            yield ReservationChange(Verb.UPDATE, name)
