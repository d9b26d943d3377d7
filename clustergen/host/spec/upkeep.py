"""How a host's state, database and backups are doing. All times are seconds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Upkeep(NamedTuple):
    lack_of_room: str | None = None  # why slurmctld cannot save its state
    database_complaint: str | None = None  # what sacctmgr says, if slurmdbd does not answer
    full_database_disk: str | None = None
    backup_ages: Mapping[str, float] = {}  # of the newest of each kind
    scheduled_for: float | None = None  # since backups were set up here, if they were
    backup_failed: bool = False  # the last scheduled one
    copy_ages: Mapping[str, float] = {}  # of the second copies that this host keeps
    keeping_for: float | None = None
