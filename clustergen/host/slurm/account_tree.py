"""Works around what slurmdbd forgets when an account with accounts below it changes.

From 23.11 until 25.05.1, a change reaches only the account's own members and the accounts directly
below it (SchedMD's ticket 22650). After a move, the members further down keep their old place, and
at its next start slurmctld may give them no fair-share and none of their accounts' limits.
"""

from __future__ import annotations

from collections.abc import Sequence

from clustergen.host.core.programs import slurm_release
from clustergen.host.spec.associations import (
    Associations,
    Entry,
    EntryChange,
    Kind,
    lineage,
)


def forgets_deep_members() -> bool:
    return "23.11" <= slurm_release("sacctmgr") <= "25.05"


def below(stored: Associations, tops: set[str]) -> list[Entry]:
    """The accounts below any of these, each after the one above it."""
    entries = {entry.key: entry.values for entry in stored.entries}
    accounts = (entry for entry in stored.entries if entry.kind == Kind.ACCOUNT)
    paths = [([key[1] for key in lineage(entries, entry.key)[1:]], entry) for entry in accounts]
    paths.sort(key=lambda item: len(item[0]))
    return [entry for above, entry in paths if tops.intersection(above)]


def moved(changes: Sequence[EntryChange]) -> set[str]:
    return {entry.name for entry, before in changes if before and "Parent" in entry.values}


def move(account: Entry, parent: str) -> EntryChange:
    return EntryChange(account._replace(values={"Parent": parent}), account.values)
