"""Reservations and maintenance windows."""

import datetime
from typing import Annotated

from pydantic import Field, PlainSerializer

from clustergen.model import values as v


def _moment(value: object) -> datetime.datetime:
    text, fix = v.scalar(value, "2027-01-31 08:00"), "write it like 2027-01-31 08:00"
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise v.Mistake(f"{v.shown(text)} is not a date and time", fix) from None
    if moment.tzinfo or not 2000 <= moment.year < 2100:
        problem = "has a time zone" if moment.tzinfo else "is not in this century"
        raise v.Mistake(f"{v.shown(text)} {problem}", f"{fix}, in the controller's time")
    return moment.replace(microsecond=0)


_Moment = Annotated[datetime.datetime, v.parsed(_moment), PlainSerializer(str, when_used="json")]


class Reservation(v.Section):
    start: _Moment = Field(description="In the controller's time, as 2027-01-31 08:00.")
    end: _Moment | None = v.unset("The end, in the same form as start.")
    duration: v.Time | None = v.unset("How long the reservation lasts, in place of an end.")
    repeat: Annotated[str, *v.choice("daily", "weekly")] | None = v.unset(
        "Whether the reservation comes again each day or each week."
    )
    nodes: v.Hosts | None = v.unset("The groups or hosts that are reserved. Default: all.")
    users: v.UnixNames = v.optional(list, "The users who may use the reservation.")
    accounts: v.DatabaseNames = v.optional(list, "The accounts that may use it.")
    maintenance: v.Flag = v.optional(
        False, "A maintenance window: only root's jobs run, unless you name others."
    )

    @property
    def ends(self) -> datetime.datetime:
        return self.end or self.start + datetime.timedelta(seconds=self.duration or 0)
