"""Asks the hosts how they are now, for `plan`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Cause
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.fleet.survey import EarlierAnswers
from clustergen.host.probes import controller_observation, observation
from clustergen.host.probes.inspection import Report
from clustergen.host.spec.associations import Associations
from clustergen.host.spec.observed import ControllerState, HostState, Observation
from clustergen.host.wire import Call, call
from clustergen.rendering.roles.packages import slurm_packages
from clustergen.rendering.roles.table import ROLES

_SECONDS = 300


class ExtraQuestions(NamedTuple):
    """What only some hosts are asked."""

    primary: str = ""
    associations: Associations | None = None
    unix_groups: Sequence[str] = ()
    gpu_nodes: Collection[str] = ()
    probes: Mapping[str, Call[Report]] = {}  # the requests of `validate`, by host
    current_files: str = ""  # only a host whose files have this digest answers its probe


def observe(
    connection: Connection, hosts: Iterable[str], extra: ExtraQuestions
) -> tuple[Observation, EarlierAnswers]:
    questions = observation.Questions(
        slurm_packages(),
        {name: spec.access_limit for name, spec in ROLES.items() if spec.access_limit},
        {name: spec.shown_file for name, spec in ROLES.items() if spec.shown_file},
        [spec.secret_file for spec in ROLES.values() if spec.secret_file],
    )
    of_slurmctld = call(controller_observation.observe, extra.associations, extra.unix_groups)
    requests = {
        host: call(
            observation.observe,
            questions,
            host in extra.gpu_nodes,
            of_slurmctld if host == extra.primary else None,
            extra.probes.get(host),
            extra.current_files,
        )
        for host in hosts
    }
    states, controller, probes, silent = {}, ControllerState(), {}, []
    for host, outcome in ask(connection, requests, _SECONDS).items():
        if isinstance(outcome, Reply):
            state, of_its_controller, probe = outcome.answer
            states[host] = state._replace(clock=(state.clock or 0) - outcome.received)
            controller = of_its_controller or controller
            if probe:
                probes[host] = Reply(probe, outcome.received, outcome.gateway_problem)
        elif outcome.cause is Cause.NO_PYTHON:
            states[host] = HostState()
        else:
            silent.append(outcome)
    return Observation(states, controller, silent), EarlierAnswers(probes, silent)
