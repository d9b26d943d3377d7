"""What the priorities follow from, beside the settings: past use, and the jobs that wait."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Use(NamedTuple):
    """Of one association. An account's includes that of all below it."""

    account: str
    user: str
    partition: str
    shares: str
    usage: str  # a decimal number


class WaitingJob(NamedTuple):
    """A job that waits in several partitions is here once for each."""

    id: str
    number: int
    user: str
    account: str
    qos: str
    partition: str
    has_reservation: bool
    submitted: int
    accrues_since: int | None
    minutes: int | None
    cpus: int
    nodes: int
    resources: Mapping[str, str]
    offset: int  # the site's factor, less the job's nice
    fixed_priority: int | None  # where an admin has set it


class Demand(NamedTuple):
    now: int
    use: Sequence[Use]
    jobs: Sequence[WaitingJob]
