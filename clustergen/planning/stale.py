"""Whose changes a copy of cluster.yaml would undo, because that copy has not seen them."""

from collections.abc import Iterator, Sequence

from clustergen.findings import first_few
from clustergen.host.spec.applied import Applied
from clustergen.planning.plan import Checkout
from clustergen.steps import Action, Loss, Step


def _has_seen(checkout: Checkout, record: Applied) -> bool:
    ours, theirs = checkout.origin, record.origin
    is_ancestor = theirs.commit in checkout.commits
    if not theirs.folder:  # clustergen 0.1 recorded only who it was
        return theirs.who == ours.who
    if theirs.folder == ours.folder:  # unless an older commit has been checked out there since
        return is_ancestor or not (theirs.commit and ours.commit)
    return is_ancestor and not theirs.is_edited


def undone(checkout: Checkout, records: Sequence[Applied]) -> Iterator[Step]:
    """After the last record that this copy has seen, any other value of a field undoes a change.

    If it has seen none, its age is unknown. Then only a field's earlier value counts.
    """
    seen = [n for n, record in enumerate(records) if _has_seen(checkout, record)]
    unseen = records[seen[-1] + 1 :] if seen else records
    last_change = {path: record for record in unseen for path in record.changes}
    for record in unseen:
        paths = [
            path
            for path, (_, after) in record.changes.items()
            if last_change[path] is record and checkout.fields.get(path, "") != after
            if seen or checkout.fields.get(path, "") in _earlier_values(path, unseen)
        ]
        if paths:
            origin = record.origin
            source = f" from commit {origin.commit[:10]}" if origin.commit else ""
            whose = f"what {origin.who} applied at {record.when}{source}"
            yield Step(
                f"undo {whose}: {first_few(paths, 6)}", Action.WRITE, loses=Loss.OTHERS_CHANGE
            )


def _earlier_values(path: str, records: Sequence[Applied]) -> set[str]:
    return {record.changes[path][0] for record in records if path in record.changes}
