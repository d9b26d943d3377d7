"""Slurm's HealthCheckProgram: the comparison of `validate`, acted on by draining and resuming."""

from __future__ import annotations

import contextlib
import os
import re
import syslog
import time
from collections.abc import Sequence
from typing import NamedTuple

from clustergen.findings import Finding, Json, Severity, Word
from clustergen.host.agents import kill_failures, metrics, snapshot
from clustergen.host.core.programs import run
from clustergen.host.hardware import history, history_files, undeclared_gpus
from clustergen.host.hardware.checks import outages
from clustergen.host.hardware.checks.compare import compare, subject_of
from clustergen.host.hardware.probe import probe
from clustergen.host.slurm import holders, scontrol
from clustergen.host.spec.declaration import Declared, for_this_host
from clustergen.host.spec.finding_codes import CODES, IN_DOUBT, REPEATED, drains
from clustergen.host.spec.node_spec import (
    HEALTH_REASON,
    KILL_FAILED,
    REFUSED_REGISTRATION,
    NodeSpec,
)
from clustergen.host.spec.slurm_state import NodeView

_TIMED_OUT = "/run/clustergen-nvml-timeout"
# While this exists there is no drain of ours to lift, so a sound node need not ask the controller.
_NOT_DRAINED = "/run/clustergen-not-drained"
# Slurm replaces the reason of a drained node whose registration it refuses. This file, which
# outlasts the reboot that repairs the node, says that the drain is ours all the same.
_DRAINED = "/var/lib/clustergen/drained-by-health-check"

# Slurm kills the check after 60 s. These add up to less, even if each one runs out.
_NVML_SECONDS, _SCONTROL_SECONDS, _OWN_CHECK_SECONDS = 20, 9, 55


class NodeState(Word):
    DRAIN = "drain"
    UNDRAIN = "undrain"
    RESUME = "resume"


class Action(NamedTuple):
    state: NodeState
    reason: str = ""


class Acted(NamedTuple):
    state: NodeState | None = None  # the one that the node was given
    log: Sequence[str] = ()  # without a state, this says what went wrong


def _is_ours(reason: str, we_drained: bool) -> bool:
    return reason.startswith(HEALTH_REASON) or bool(
        we_drained and re.fullmatch(REFUSED_REGISTRATION, reason)
    )


def decide(
    findings: Sequence[Finding],
    view: NodeView,
    timed_out_before: bool,
    we_drained: bool = False,
    drain_for: Sequence[str] = (),
    report_only: Sequence[str] = (),
) -> Action | None:
    """A drain lets running jobs finish. Another's reason is never replaced or lifted."""
    faults = [
        f
        for f in findings
        if drains(f.code, drain_for, report_only)
        or (timed_out_before and CODES[f.code].drains == REPEATED and f.code not in report_only)
    ]
    ours = _is_ours(view.reason, we_drained)
    if ours and "INVALID_REG" in view.flags:  # Slurm lifts nothing before a valid registration
        return None
    if not faults:
        cause = view.reason.removeprefix(HEALTH_REASON)
        hidden = (IN_DOUBT[f.code] for f in findings if f.code in IN_DOUBT)
        unknown = cause.startswith(tuple(hidden)) and cause.partition(":")[0] not in report_only
        lift = Action(NodeState.RESUME if "DOWN" in view.flags else NodeState.UNDRAIN)
        return lift if ours and "DRAIN" in view.flags and not unknown else None
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    reason = f"{HEALTH_REASON}{faults[0].code}: {faults[0].message}{more}"
    # Slurm gives a silent node this reason, and returns it to service when it registers.
    theirs = view.reason and not ours and view.reason != "Not responding"
    if theirs or (view.reason == reason and "DRAIN" in view.flags):
        return None
    return Action(NodeState.DRAIN, reason)


def _note(path: str, holds: bool) -> bool:
    """Records whether something holds, and says whether it did before."""
    before = os.path.exists(path)
    with contextlib.suppress(OSError):
        if holds:
            open(path, "w").close()
        elif before:
            os.unlink(path)
    return before


def log_lines(findings: Sequence[Finding]) -> list[str]:
    return [f"{finding.severity}[{finding.code}]: {finding.message}" for finding in findings]


def _carry_out(node: str, action: Action) -> Acted:
    # scontrol strips one pair of quotes, so this pair keeps those of the reason itself.
    reason = [f'reason="{action.reason}"'] if action.reason else []
    command = ("scontrol", "update", f"nodename={node}", f"state={action.state}", *reason)
    result = run(*command, timeout=_SCONTROL_SECONDS)
    if not result.ok:
        return Acted(log=[f"{action.state} {node} failed: {result.complaint}"])
    return Acted(action.state, [f"{action.state} {node}"])


def act(
    node: str, findings: Sequence[Finding], expected: NodeSpec, timed_out_before: bool = False
) -> Acted:
    """Drains or resumes the node."""
    lists = (expected.drain_for, expected.report_only)
    sound = not any(drains(f.code, *lists) or f.code == "nvml-timeout" for f in findings)
    if sound and os.path.exists(_NOT_DRAINED):
        return Acted()
    view = (scontrol.nodes(node, timeout=_SCONTROL_SECONDS) or {}).get(node)
    if view is None:
        return Acted(log=["slurmctld does not answer; the node's state is left as it is"])
    we_drained = os.path.exists(_DRAINED)
    action = decide(findings, view, timed_out_before, we_drained, *lists)
    ours = _is_ours(view.reason, we_drained)
    _note(_NOT_DRAINED, sound and not ours)
    _note(_DRAINED, ours or action is not None)
    if not action:
        return Acted()
    acted = _carry_out(node, action)
    if acted.state and acted.state is not NodeState.DRAIN:
        _note(_DRAINED, False)
    return acted


def _take_back_a_false_drain(node: str) -> Sequence[str]:
    """Gives the node the state that it had before a false "Kill task failed"."""
    records = kill_failures.recorded()
    view = records and (scontrol.nodes(node, timeout=_SCONTROL_SECONDS) or {}).get(node)
    if not view:
        return []
    reason = kill_failures.reason_to_restore(list(records.values()), view)
    if reason is None:
        kill_failures.forget(list(records))
        return []
    acted = _carry_out(node, Action(NodeState.DRAIN if reason else NodeState.UNDRAIN, reason))
    if acted.state:
        kill_failures.forget(list(records))
        _note(_NOT_DRAINED, False)  # the restored reason may be the health check's own
    return [f'Slurm said "{KILL_FAILED}" of a job that had ended', *acted.log]


def look(declared: Declared) -> tuple[list[Finding], list[str]]:
    """Compares the node with its declaration, and records the result. Also returns lines to log."""
    node, expected = declared.node, declared.expected
    seen, log = probe(_NVML_SECONDS, expected), list[str]()
    if seen.host:  # after NVML has run, which may have made a device's file anew
        log += undeclared_gpus.close(expected, seen.host)
    findings = compare(node, expected, seen, time.strftime("%Y-%m-%d"))
    faulty, gpus = outages.faulty_devices(findings), subject_of(expected, seen).gpus
    xids = [*seen.history.xids, *(episode.xid for episode in seen.history.episodes)]
    try:
        snapshot.save(snapshot.report_of(findings, gpus, xids, expected))
        history_files.save(history.with_outages(seen.history, faulty, gpus))
    except OSError as problem:  # a full disk must not keep the node from being drained
        log.append(f"cannot keep the history of faults: {problem}")
    return findings, log


def check(declared: Declared) -> list[str]:
    """Returns the lines to log."""
    node, expected = declared.node, declared.expected
    if declared.health == "off" or snapshot.are_gpus_in_repair():
        return []
    findings, log = look(declared)
    errors = sorted({finding.code for finding in findings if finding.severity == Severity.ERROR})
    metrics.write("health", metrics.of_health(node, errors))
    timed_out_before = _note(_TIMED_OUT, any(f.code == "nvml-timeout" for f in findings))
    declared.use_conf_server()
    if declared.health != "report":
        log += _take_back_a_false_drain(node)
        log += act(node, findings, expected, timed_out_before).log
    if not snapshot.is_settled():
        snapshot.start_the_worker()
    # Last, so that a slow controller cannot hold the drain up.
    jobs = holders.of_node(node, expected) if any(map(holders.bears_on_jobs, findings)) else []
    return [*log_lines([holders.named_in(finding, jobs) for finding in findings]), *log]


def check_with_the_sites(declared: Declared) -> list[str]:
    """The site's own program runs at the same time, so that neither uses up the other's minute."""
    if not declared.own_check:
        return check(declared)
    deadline = time.monotonic() + _OWN_CHECK_SECONDS
    try:
        pid = os.posix_spawn(declared.own_check, [declared.own_check], os.environ)
    except OSError as problem:
        return [*check(declared), f"cannot run {declared.own_check}: {problem.strerror}"]
    log = check(declared)
    while os.waitpid(pid, os.WNOHANG)[0] == 0 and time.monotonic() < deadline:
        time.sleep(0.02)
    return log


def logged(lines: Sequence[str]) -> Json:
    syslog.openlog("clustergen")
    for line in lines:
        syslog.syslog(syslog.LOG_WARNING, line)
    return {"log": lines}


def run_check() -> Json:
    return logged(check_with_the_sites(for_this_host()))
