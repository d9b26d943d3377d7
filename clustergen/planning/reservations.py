"""Slurm deletes a reservation whose partition, nodes, accounts or licenses are gone."""

from collections.abc import Collection, Iterator, Sequence

from clustergen import hostlist
from clustergen.host.spec.job_risks import Relation, Risk
from clustergen.host.spec.observed import ControllerState
from clustergen.host.spec.slurm_state import Reservation
from clustergen.planning.changes import Change, ids_at_risk
from clustergen.planning.plan import Drain
from clustergen.steps import Action, Step


def _removed(changes: Sequence[Change], subject: str) -> set[str]:
    differences = (change.difference for change in changes)
    return {n for d in differences if (d.subject, d.key) == (subject, "remove") for n in d.names}


def _lost_licenses(changes: Sequence[Change]) -> set[str]:
    values = (
        (c.difference.old, c.difference.new) for c in changes if c.difference.key == "licenses"
    )
    lost: set[str] = set()
    for pair in values:
        old, new = ({item.partition(":")[0] for item in text.split(",")} for text in pair)
        lost |= old - new
    return lost


def _cause(one: Reservation, changes: Sequence[Change], accounts: Collection[str]) -> str | None:
    nodes = set(hostlist.expand(one.nodes))
    follows_slurm = {"ALL_NODES", "PART_NODES"}.intersection(one.flags)
    if one.partition in _removed(changes, "partition"):
        return f"its partition {one.partition} goes"
    if nodes and nodes <= _removed(changes, "node") and not follows_slurm:
        return "all its nodes go"
    if gone := [name for name in one.accounts if name in accounts]:
        return f"its account {gone[0]} goes"
    if gone := sorted(_lost_licenses(changes).intersection(one.licenses)):
        return f"its license {gone[0]} goes"
    return None


def at_risk(
    controller: ControllerState, changes: Sequence[Change], removed_accounts: Collection[str]
) -> Iterator[tuple[Step, Drain]]:
    for one in controller.reservations:
        retired = [n for n in hostlist.expand(one.nodes) if n in _removed(changes, "node")]
        if cause := _cause(one, changes, removed_accounts):
            risks = (Risk(Relation.IN_RESERVATION, (one.name,)),)
            text = f"Slurm deletes reservation {one.name}, as {cause}"
            jobs = ids_at_risk(risks, controller.jobs)
            yield Step(text, Action.DRAIN, jobs=jobs, reservations=(one.name,)), Drain(risks=risks)
        elif retired:
            yield (
                Step(f"reservation {one.name} loses {hostlist.fold(retired)}", Action.RECONFIGURE),
                Drain(),
            )
