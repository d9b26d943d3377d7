"""Slurm leaves a node down after a reboot that it did not order. One that was clean comes back."""

import time

from clustergen.findings import Json
from clustergen.host.agents import health
from clustergen.host.core import atomic
from clustergen.host.core.programs import output, run
from clustergen.host.core.state import STATE, write_json
from clustergen.host.core.text_files import read_file
from clustergen.host.slurm import scontrol
from clustergen.host.spec import declaration
from clustergen.host.system import job_guard

_CLEAN = STATE / "clean-shutdown.json"
_SLURMS_REASON = "Node unexpectedly rebooted"
_PATIENCE_SECONDS = 180


def after_stop() -> Json:
    if run("systemctl", "is-system-running").out.strip() == "stopping":
        write_json(_CLEAN, {})
    return {}


def after_start() -> Json:
    if _CLEAN.exists():  # apart from slurmd's unit, which would not be active until it ends
        run("systemd-run", "--collect", "--no-block", "/usr/local/sbin/clustergen-node", "rejoin")
        atomic.remove(_CLEAN)  # or the next power cut would pass for a clean reboot
    return {}


def rejoin() -> Json:
    """A fault or an admin would have given the node another reason, and then it stays out."""
    declared, start = declaration.for_this_host(), time.monotonic()
    declared.use_conf_server()
    while time.monotonic() - start < _PATIENCE_SECONDS:
        view = (scontrol.nodes(declared.node) or {}).get(declared.node)
        if view and view.reason == _SLURMS_REASON:
            run("scontrol", "update", f"nodename={declared.node}", "state=resume")
            return health.logged(["resumed after a clean reboot"])
        time.sleep(5)
    return {}


def boot_id() -> str:
    return read_file("/proc/sys/kernel/random/boot_id")


def reboot() -> str:
    """In a moment, so that the answer still gets out. A job that is here after all stops it."""
    job_guard.refuse_under_jobs("a reboot", spared=())
    output(
        "systemd-run",
        "--collect",
        "--on-active=1",
        "--timer-property=AccuracySec=1",
        "systemctl",
        "reboot",
    )
    return boot_id()
