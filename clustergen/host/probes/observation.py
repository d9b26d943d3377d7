"""What `plan` needs to know of a host: its receipts against how it is now."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Json, Refused
from clustergen.host.core import apply_lock
from clustergen.host.core.diffs import PASSWORD
from clustergen.host.core.state import file_digest
from clustergen.host.core.text_files import read_file, text_of
from clustergen.host.hardware.driver import facts
from clustergen.host.probes import openness
from clustergen.host.probes.inspection import Report
from clustergen.host.slurm import config_files, daemons, keys
from clustergen.host.spec import declaration
from clustergen.host.spec.driver import DriverFacts
from clustergen.host.spec.needs import SlurmPackages
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.observed import ControllerState, HostState, Listed
from clustergen.host.spec.settings import MUNGE_KEY, UNFINISHED_RESTORE
from clustergen.host.system import backup_keys, receipts, secret_files, slurm_packages, users
from clustergen.host.system.units import unit_states
from clustergen.host.wire import Call

_NVML_SECONDS = 20


class Questions(NamedTuple):
    """What every host is asked."""

    package_names: SlurmPackages
    access_limits: Mapping[str, tuple[str, str]]  # by role, the file and the line that close it
    shown_files: Mapping[str, str]  # by role, a file whose text the plan needs
    secret_files: Sequence[str]


class Answers(NamedTuple):
    host: HostState
    controller: ControllerState | None
    probe: Report | None


def _shareable(path: str, secret_files: Sequence[str]) -> str | None:
    may_be_secret = re.search(r"munge|password|[.-]key$", path) or not path.startswith("/etc/")
    text = None if may_be_secret or path in secret_files else text_of(path)
    return text and PASSWORD.sub("", text)


def _declaration() -> NodeSpec | None:
    """What this node was last told that it has. One that was away may be behind the controller."""
    try:
        return declaration.for_this_host().expected
    except (Refused, ValueError):
        return None


def _driver(probed: Report | None) -> DriverFacts:
    """A probe has read NVML already."""
    return facts.after_reading(probed.seen.nvml) if probed else facts.present(_NVML_SECONDS)


def _host(left: Mapping[str, Json], driver: DriverFacts, asked: Questions) -> HostState:
    units = unit_states([*daemons.UNITS, *receipts.names_in(left, "units")])
    found = receipts.compared(left, units)
    running = daemons.running_among({unit: units[unit] for unit in daemons.UNITS})
    edited = [one.name for r in found.values() for one in r.drift if one.kind is Listed.FILES]
    edited += (path for role, path in asked.shown_files.items() if role in found)
    parts = slurm_packages.installed(asked.package_names)
    return HostState(
        receipts=found,
        texts={
            path: _shareable(path, asked.secret_files)
            for path in (*edited, "/etc/slurm/slurmdbd.conf")
        },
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
        secrets=secret_files.digests(),
        loaded_keys=keys.loaded(),
        staged_keys=keys.staged(),
        local_users=users.recorded(),
        open_to_all=list(
            openness.services({r: limit for r, limit in asked.access_limits.items() if r in left})
        ),
        open_gpus=openness.gpus(),
        backup_keys=backup_keys.known_here(),
        unfinished_restore=Path(UNFINISHED_RESTORE).exists(),
        boot_id=read_file("/proc/sys/kernel/random/boot_id"),
    )


def observe(
    asked: Questions,
    has_gpus: bool,
    of_the_controller: Call[ControllerState] | None,
    probe: Call[Report] | None,
    current_files: str,
) -> Answers:
    """`probe` is the request of `validate`, which saves a second login where nothing changes.

    It is answered only if the receipt of Slurm's files has the digest `current_files`.
    """
    apply_lock.await_steps()
    left = receipts.read_all()
    is_current = left.get("slurm_config", {}).get("digest") == current_files
    probed = probe.run() if probe and is_current else None
    host = _host(left, _driver(probed) if has_gpus else DriverFacts(), asked)
    controller, now = of_the_controller.run() if of_the_controller else None, time.time()
    return Answers(host._replace(clock=now), controller, probed and probed._replace(clock=now))
