"""Asks the hosts how they are now, for `plan`."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, Json
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.fleet.survey import Heard, probes_in
from clustergen.host.spec.associations import Associations
from clustergen.host.spec.needs import SlurmPackages
from clustergen.host.spec.observed import ControllerState, HostState, Observation
from clustergen.rendering.roles.packages import slurm_packages

_SECONDS = 300


class Questions(NamedTuple):
    """What only some hosts are asked."""

    primary: str = ""
    associations: Associations | None = None
    unix_groups: Sequence[str] = ()
    gpu_nodes: Collection[str] = ()
    probes: Mapping[str, Json] = {}  # the requests of `validate`, by host
    current_files: str = ""  # only a host whose files have this digest answers its probe


def lacks_python(finding: Finding) -> bool:
    return bool(re.search(r"python3: (command )?not found", finding.message))


def _request(host: str, asked: Questions, packages: SlurmPackages) -> Json:
    is_primary = host == asked.primary
    return {
        "primary": is_primary,
        "gpus": host in asked.gpu_nodes,
        "associations": json.dumps(asked.associations.to_json())
        if is_primary and asked.associations
        else None,
        "package_names": packages,
        "groups": list(asked.unix_groups) if is_primary else [],
        "probe": asked.probes.get(host),
        "current_files": asked.current_files,
    }


def observe(
    connection: Connection, hosts: Iterable[str], asked: Questions
) -> tuple[Observation, Heard]:
    packages = slurm_packages()
    requests = {host: _request(host, asked, packages) for host in hosts}
    outcomes = ask(connection, "observe", requests, _SECONDS)
    states, controller, silent = {}, ControllerState(), []
    for host, outcome in outcomes.items():
        if isinstance(outcome, Reply):
            states[host] = HostState.from_json(outcome.data["host"], outcome.received)
            if host == asked.primary:
                controller = ControllerState.from_json(outcome.data["controller"])
        elif lacks_python(outcome):
            states[host] = HostState()
        else:
            silent.append(outcome)
    return Observation(states, controller, silent), Heard(probes_in(outcomes), silent)
