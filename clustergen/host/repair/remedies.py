"""What is done to a node that is drained and empty: a reset, a reboot, and the checks after it."""

from __future__ import annotations

from collections.abc import Sequence

from clustergen.findings import Refused
from clustergen.host.agents import health, patching, reboots, snapshot
from clustergen.host.agents.deep import jobs
from clustergen.host.core.background import run_within
from clustergen.host.core.programs import exists, run
from clustergen.host.hardware import history_files
from clustergen.host.spec import settings
from clustergen.host.spec.declaration import Declared
from clustergen.host.spec.deep_plan import BURN, COPY, DCGM, NCCL, DeepPlan
from clustergen.host.spec.node_reports import Fault, Remedy, Report
from clustergen.host.spec.node_spec import AMD, NodeSpec
from clustergen.host.system.units import unit_states

# A GPU cannot be reset while one of these has it open.
_WATCHERS = (
    "clustergen-sampler", "nvidia-dcgm-exporter", "dcgm-exporter", "nvidia-dcgm", "dcgm",
    "nvidia-persistenced",
)  # fmt: skip
_RESET_SECONDS = 300
_SHORT_TESTS = (DCGM, BURN, NCCL, COPY)  # the first that is installed is run
_LONGEST_BURN = 300


def look(declared: Declared) -> Report:
    health.look(declared)
    return snapshot.load() or Report(doubt="source-unreadable")


def running_watchers() -> list[str]:
    states = unit_states(_WATCHERS)
    return [unit for unit in _WATCHERS if states[unit].get("ActiveState") == "active"]


def reset(report: Report, expected: NodeSpec, watchers: Sequence[str]) -> Fault | None:
    """The GPUs that have a fault; or all of them, if an admin asks for a node that shows none."""
    if not expected.has_nvidia_gpus:
        return Fault("not-reset", "the node has no GPU that can be reset", remedy=Remedy.REBOOT)
    faulty = dict.fromkeys(fault.pci for fault in report.faults if fault.pci)
    if watchers:
        run("systemctl", "stop", *watchers, timeout=120)
    for pci in faulty or [card.pci for card in report.cards]:
        done = run_within(_RESET_SECONDS, "nvidia-smi", "--gpu-reset", "--id", pci)
        if not done.ok:
            message = f"the reset of {pci} failed: {done.complaint[:160]}"
            return Fault("not-reset", message, pci, Remedy.REBOOT)
        history = history_files.load()  # the kernel log does not show that the Xids are cleared
        history_files.save(history._replace(xids=[x for x in history.xids if x.pci != pci]))
    return None


def after_a_reset(expected: NodeSpec, watchers: Sequence[str]) -> None:
    if watchers:
        run("systemctl", "start", *watchers, timeout=120)
    if any(card.mig for card in expected.cards):  # its unit creates the instances anew
        run("systemctl", "restart", "slurmd", timeout=360)


def reboot(expected: NodeSpec) -> Fault | None:
    kernel = patching.next_boot().kernel_without_driver if expected.has_nvidia_gpus else ""
    if kernel:
        message = f"it was not rebooted, because kernel {kernel} has no NVIDIA driver"
        return Fault("not-rebooted", message)
    try:
        reboots.reboot()
    except Refused as refusal:
        return Fault("not-rebooted", f"it was not rebooted: {refusal.findings[0].message}")
    return None


def short_test(expected: NodeSpec, tests: Sequence[str], plan: DeepPlan) -> str:
    """Outside a job, a test would also use a card that is left out as dead."""
    has_mig = expected.mig_pool or any(card.mig for card in expected.cards)
    if has_mig or expected.dead_gpus or not expected.cards or "deep-failed" in expected.waive:
        return ""
    possible = (
        test
        for test in _SHORT_TESTS
        if test in tests and (test == NCCL or expected.vendor != AMD)
        if test != NCCL or len(expected.cards) > 1
    )
    return next((t for t in possible if exists(plan.programs[t])), "")


def deep_test(expected: NodeSpec, failed_before: str) -> tuple[str, Fault | None]:
    """The test that ran, if any, and what it found. Only a test that failed can clear a node."""
    site = settings.read()
    plan = DeepPlan.from_json(site.deep_plan) if site.deep_plan else DeepPlan(())
    if failed_before in _SHORT_TESTS and not expected.dead_gpus:
        test = failed_before
    else:
        test, failed_before = short_test(expected, site.tests_after_repair, plan), ""
        plan = plan._replace(
            dcgm_level=min(plan.dcgm_level, 2), burn_seconds=min(plan.burn_seconds, _LONGEST_BURN)
        )
    if not test:
        return "", None
    result = jobs.run_here(plan, test, len(expected.cards))
    if result.faults and (failed_before or "deep-failed" not in expected.report_only):
        return test, Fault("deep-failed", f"{test}: {result.faults[0]}", remedy=Remedy.REBOOT)
    if result.not_run and failed_before:
        return test, Fault("deep-not-run", f"{test}: not run: {result.not_run}")
    return (test if result.has_passed else ""), None
