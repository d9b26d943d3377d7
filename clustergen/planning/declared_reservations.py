"""What changes in the reservations that the model declares."""

from typing import NamedTuple

from clustergen.findings import Finding, error, warning
from clustergen.host.spec import reservations
from clustergen.host.spec.observed import ControllerState
from clustergen.host.spec.reservations import Verb, Wanted
from clustergen.model.cluster import Cluster
from clustergen.model.lowering.reservations import reservations_of
from clustergen.steps import Action, Step


class ReservationWork(NamedTuple):
    steps: list[Step]
    findings: list[Finding]


def _described(verb: str, name: str, wanted: Wanted) -> str:
    kind = "maintenance window" if wanted.maintenance else "reservation"
    nodes = "all nodes" if wanted.nodes == "ALL" else wanted.nodes
    start, end = (time[:16].replace("T", " ") for time in (wanted.start, wanted.end))
    who = ",".join(filter(None, (wanted.users, wanted.accounts)))
    repeats = f", {wanted.repeat}" * bool(wanted.repeat)
    return f"{verb} {kind} {name}: {nodes} for {who}, from {start} to {end}{repeats}"


def plan_reservations(
    cluster: Cluster, controller: ControllerState, is_restore: bool
) -> ReservationWork:
    declared, work = reservations_of(cluster), ReservationWork([], [])
    if is_restore or not controller.local_time:  # the role compares them once slurmctld answers
        work.steps.extend(
            Step(_described(Verb.CREATE, *one), Action.WRITE) for one in declared.items()
        )
        return work
    in_use, now = {job.reservation for job in controller.jobs}, controller.local_time
    ours = controller.own_reservations
    for verb, name in reservations.compare(declared, controller.reservations, ours, in_use, now):
        place = cluster.place("reservations", name)
        if verb == Verb.FOREIGN:
            message = f"a reservation called {name} was made by hand"
            fix = "give this one another name, or delete that one with scontrol"
            work.findings.append(error("reservation-refused", message, fix, place))
        elif verb == Verb.OVER:
            message = f"reservations.{name} ends at {declared[name].end}, and it is now {now}"
            fix = "correct its start and end, or remove it"
            work.findings.append(error("reservation-time", message, fix, place))
        elif verb == Verb.IN_USE:
            message = f"reservation {name} has left the model, and stays while jobs use it"
            fix = "apply again when they have ended"
            work.findings.append(warning("reservation-in-use", message, fix))
        elif verb == Verb.DELETE:
            work.steps.append(Step(f"delete reservation {name}", Action.WRITE))
        else:
            work.steps.append(Step(_described(verb, name, declared[name]), Action.WRITE))
    return work
