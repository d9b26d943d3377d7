"""What `plan` needs to know of a host: its receipts against how it is now, and Slurm's state."""

from __future__ import annotations

import contextlib
import json
import re
import time
from collections.abc import Sequence

from clustergen.findings import Json, Refused
from clustergen.host.core import apply_lock
from clustergen.host.core.diffs import PASSWORD
from clustergen.host.core.programs import exists
from clustergen.host.core.state import file_digest
from clustergen.host.core.text_files import text_of
from clustergen.host.hardware.driver import installation
from clustergen.host.slurm import (
    accounts,
    closed_partitions,
    config_files,
    controller,
    daemons,
    drain_reasons,
    drains,
    reservations,
    scontrol,
)
from clustergen.host.spec import declaration
from clustergen.host.spec.associations import Associations
from clustergen.host.spec.driver import DriverFacts
from clustergen.host.spec.needs import SlurmPackages
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.observed import ControllerState, HostState
from clustergen.host.spec.settings import JOB_CONTAINER_CONF, MUNGE_KEY, WEBHOOK_FILE
from clustergen.host.system import receipts, secret_files, slurm_packages, users

_NVML_SECONDS = 20


def _shareable(path: str) -> str | None:
    secret = not path.startswith("/etc/") or re.search(
        r"munge|password|webhook|alertmanager|\.key$", path
    )
    text = None if secret else text_of(path)
    return text and PASSWORD.sub("", text)


def _declaration() -> NodeSpec | None:
    """What this node was last told that it has. One that was away may be behind the controller."""
    try:
        return declaration.for_this_host().expected
    except (Refused, ValueError):
        return None


def _controller(associations: str | None, groups: Sequence[str]) -> ControllerState:
    held = drains.held()
    state = ControllerState(
        texts=controller.slurm_files(config_files.previous() or {}),
        written_texts=controller.slurm_files({}),
        loaded_texts=controller.loaded_files(),
        groups={group: accounts.members_of(group) or [] for group in groups},
        nodes=drain_reasons.nodes() if daemons.is_active("slurmctld") else None,
        held_nodes=held["nodes"],
        held_partitions=list(held["partitions"]),
        partitions_to_close=closed_partitions.are_remembered(),
        cleared=held["cleared"],
        own_reservations=reservations.ours(),
        local_time=reservations.local_time(),
    )
    if state.nodes is not None:
        state = state._replace(
            partitions=scontrol.partitions(),
            jobs=scontrol.jobs(),
            reservations=scontrol.reservations(),
        )
    has_database = "slurmdbd" in state.texts.get("/etc/slurm/slurm.conf", "")
    if associations and has_database and exists("sacctmgr"):
        with contextlib.suppress(Refused):  # slurmdbd is down, which its own host's receipt shows
            declared = Associations.from_json(json.loads(associations))
            state = state._replace(database=accounts.observe(declared))
    return state


def _host(gpus: bool, names: SlurmPackages) -> HostState:
    found, running = receipts.with_drift(), daemons.running()
    edited = [one.name for r in found.values() for one in r.drift if one.kind == "files"]
    edited += [JOB_CONTAINER_CONF] * ("private_tmp" in found)
    parts = slurm_packages.installed(names)
    return HostState(
        receipts=found,
        texts={path: _shareable(path) for path in (*edited, "/etc/slurm/slurmdbd.conf")},
        loaded={unit: daemons.loaded(unit) for unit in daemons.UNITS},
        running=list(running),
        outdated=[unit for unit in running if running[unit]],
        open_change=config_files.previous() is not None,
        munge_key=file_digest(MUNGE_KEY),
        driver=installation.present(_NVML_SECONDS) if gpus else DriverFacts(),
        declaration=_declaration(),
        releases={part.name: part.release for part in parts},
        builds=[part.build for part in parts if part.name == slurm_packages.CLIENT],
        keyholders=users.keyholders(),
        webhook=file_digest(WEBHOOK_FILE),
        secrets=secret_files.digests(),
    )


def observe(
    primary: bool,
    gpus: bool,
    associations: str | None,
    package_names: SlurmPackages,
    groups: Sequence[str],
) -> Json:
    apply_lock.await_steps()
    host = _host(gpus, package_names)
    of_slurmctld = _controller(associations, groups).to_json() if primary else None
    return {"host": host._replace(clock=time.time()).to_json(), "controller": of_slurmctld}
