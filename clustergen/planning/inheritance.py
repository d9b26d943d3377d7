"""When slurmctld has to read the accounts again, because slurmdbd would not tell it of a change.

slurmdbd reliably hands a limit down only to the members of the account on which it was set. After a
move, or when a value is cleared, slurmctld can keep what a member used to inherit.
"""

import re
from collections.abc import Mapping

from clustergen.host.spec.associations import Associations, Key, Kind, Values, lineage

_INHERITED = re.compile(r"Max|QOS|DefaultQOS|Priority|MinPrioThreshold")


def _in_force(entries: Mapping[Key, Values], member: Key) -> Values:
    owners = reversed(lineage(entries, member))
    values = (item for key in owners for item in entries.get(key, {}).items())
    return {field: value for field, value in values if value and _INHERITED.match(field)}


def needs_a_reload(before: Associations, after: Associations) -> bool:
    old, new = ({entry.key: entry.values for entry in one.entries} for one in (before, after))
    for member in (key for key in old.keys() & new.keys() if key[0] == Kind.USER):
        then, now, account = (
            _in_force(old, member),
            _in_force(new, member),
            ("account", member[2], ""),
        )
        for field in (field for field in then | now if then.get(field) != now.get(field)):
            own, was = (side.get(account, {}).get(field) for side in (new, old))
            # For a member's own plain limit that is cleared, slurmdbd sends the inherited one.
            is_plain = old[member].get(field) and not re.search("TRES|QOS", field)
            if not (new[member].get(field) or is_plain) and (not own or own == was):
                return True
    return False
