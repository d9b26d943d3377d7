"""What `plan` needs to know of a host: its receipts against how it is now."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from clustergen.findings import Json, Refused
from clustergen.host.core import apply_lock
from clustergen.host.core.diffs import PASSWORD
from clustergen.host.core.state import file_digest
from clustergen.host.core.text_files import read_file, text_of
from clustergen.host.hardware.driver import facts
from clustergen.host.probes import inspection, openness
from clustergen.host.slurm import (
    config_files,
    daemons,
    keys,
)
from clustergen.host.spec import declaration
from clustergen.host.spec.driver import DriverFacts
from clustergen.host.spec.hardware_facts import HardwareFacts
from clustergen.host.spec.needs import SlurmPackages
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.observed import HostState
from clustergen.host.spec.settings import (
    JOB_CONTAINER_CONF,
    MUNGE_KEY,
    UNFINISHED_RESTORE,
    WEBHOOK_FILE,
)
from clustergen.host.system import backup_keys, receipts, secret_files, slurm_packages, users
from clustergen.host.system.units import unit_states

_NVML_SECONDS = 20


def _shareable(path: str) -> str | None:
    secret = not path.startswith("/etc/") or re.search(
        r"munge|password|webhook|alertmanager|[.-]key$", path
    )
    text = None if secret else text_of(path)
    return text and PASSWORD.sub("", text)


def _declaration() -> NodeSpec | None:
    """What this node was last told that it has. One that was away may be behind the controller."""
    try:
        return declaration.for_this_host().expected
    except (Refused, ValueError):
        return None


def _driver(probed: Json | None) -> DriverFacts:
    """A probe has read NVML already."""
    if probed:
        return facts.after_reading(HardwareFacts.from_json(probed["seen"]).nvml)
    return facts.present(_NVML_SECONDS)


def _host(left: Mapping[str, Json], driver: DriverFacts, names: SlurmPackages) -> HostState:
    units = unit_states([*daemons.UNITS, *receipts.names_in(left, "units")])
    found = receipts.compared(left, units)
    running = daemons.running_among({unit: units[unit] for unit in daemons.UNITS})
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
        driver=driver,
        declaration=_declaration(),
        releases={part.name: part.release for part in parts},
        builds=[part.build for part in parts if part.name == slurm_packages.CLIENT],
        keyholders=users.keyholders(),
        webhook=file_digest(WEBHOOK_FILE),
        secrets=secret_files.digests(),
        loaded_keys=keys.loaded(),
        staged_keys=keys.staged(),
        local_users=users.recorded(),
        open_to_all=list(openness.services(left)),
        open_gpus=openness.gpus(),
        backup_keys=backup_keys.known_here(),
        unfinished_restore=Path(UNFINISHED_RESTORE).exists(),
        boot_id=read_file("/proc/sys/kernel/random/boot_id"),
    )


def observe(
    primary: bool,
    gpus: bool,
    associations: str | None,
    package_names: SlurmPackages,
    groups: Sequence[str],
    probe: Json | None = None,
    current_files: str = "",
) -> Json:
    """`probe` is the request of `validate`, which saves a second login where nothing changes.

    It is answered only if the receipt of Slurm's files has the digest `current_files`.
    """
    apply_lock.await_steps()
    left, probed, of_slurmctld = receipts.read_all(), None, None
    if probe and left.get("slurm_config", {}).get("digest") == current_files:
        probed = inspection.probe(**probe)
    host = _host(left, _driver(probed) if gpus else DriverFacts(), package_names)
    if primary:
        from clustergen.host.probes import controller_observation  # slow to import

        of_slurmctld = controller_observation.observe(associations, groups).to_json()
    now = time.time()
    return {
        "host": host._replace(clock=now).to_json(),
        "controller": of_slurmctld,
        "probe": probed and {**probed, "time": now},
    }
