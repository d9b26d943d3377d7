"""What follows a run of the plays: what is reverted, recorded, resumed and reported."""

import pytest

from clustergen.deploy import outcome
from clustergen.deploy.outcome import Attempt, Next
from clustergen.findings import Cause, error, warning
from clustergen.host.spec.node_spec import HOLD_REASON
from clustergen.planning.plan import Controller, Plan, Restored

NODES = ["g1", "g2", "g3", "g4"]
LIVE = Plan(controller=Controller(exists=True, can_revert=True))
FINAL = Plan(controller=Controller(exists=True))
RESTORE = Plan(controller=LIVE.controller, restored=(Restored("state", "head", "/b", None),))


def on(nodes, code="step-failed", message="it failed", severity=error):
    return severity(code, message, "fix it", nodes=nodes.split())


def failed(*findings, **fields):
    return Attempt(
        findings, **{"failed_while_revertible": True, "has_previous_files": True, **fields}
    )


@pytest.mark.parametrize(
    ("plan", "attempt", "expected"),
    [
        (LIVE, failed(), Next.GO_ON),
        (LIVE, failed(on("head", severity=warning)), Next.GO_ON),
        (LIVE, failed(on("g1")), Next.LEAVE_OUT),
        (LIVE, failed(on("g1"), on("head", severity=warning)), Next.LEAVE_OUT),
        (LIVE, failed(on("g1"), on("g2")), Next.LEAVE_OUT),
        (LIVE, failed(on("g1"), left_out=["g2"]), Next.LEAVE_OUT),
        (LIVE, failed(on("g1 g2 g3")), Next.REVERT),
        (LIVE, failed(on("g1"), left_out=["g2", "g3"]), Next.REVERT),
        (LIVE, failed(on("g1"), left_out=["g1"]), Next.REVERT),
        (LIVE, failed(on("head")), Next.REVERT),
        (LIVE, failed(on("g1"), on("head")), Next.REVERT),
        (LIVE, failed(on("g1"), on("")), Next.REVERT),
        (LIVE, failed(on("g1", "jobs-at-risk")), Next.REVERT),
        (LIVE, failed(on("g1", "unplanned-work")), Next.REVERT),
        (LIVE, failed(on("head"), failed_while_revertible=False), Next.STOP),
        (LIVE, failed(on("head"), has_previous_files=False), Next.STOP),
        (FINAL, failed(on("head")), Next.STOP),
        (RESTORE, failed(on("g1"), failed_while_revertible=False), Next.STOP),
        (Plan(), failed(on("g1")), Next.STOP),
    ],
)
def test_a_failure_is_left_out_reverted_or_left_for_the_next_apply(plan, attempt, expected):
    assert outcome.after(plan, attempt, NODES) is expected


def test_the_only_node_is_not_left_out():
    assert outcome.after(LIVE, failed(on("g1")), ["g1"]) is Next.REVERT


@pytest.mark.parametrize(
    ("plan", "step", "has_failed", "is_whole", "word"),
    [
        (LIVE, Next.GO_ON, False, True, "done"),
        (LIVE, Next.GO_ON, False, False, "partial"),
        (LIVE, Next.GO_ON, True, True, "failed"),
        (LIVE, Next.REVERT, False, True, "reverted"),
        (LIVE, Next.REVERT, True, True, "failed"),
        (LIVE, Next.STOP, False, True, "failed"),
        (Plan(), Next.STOP, True, True, None),
    ],
)
def test_the_history_gets_the_word_for_it(plan, step, has_failed, is_whole, word):
    assert outcome.recorded_as(plan, step, has_failed, is_whole) == word


def test_each_failed_host_keeps_its_first_error():
    findings = [on("g1", "a", severity=warning), on("g1 g2", "b"), on("g2", "c")]
    assert outcome.failed_hosts(findings) == {"g1": on("g1", "b"), "g2": on("g2", "b")}


def test_only_an_error_of_its_own_batch_ends_a_roll():
    findings = [on("g1", severity=warning), on("g3"), on("g2 g4")]
    assert outcome.faults_in(["g1", "g2"], findings) == [on("g2 g4")]


def test_a_node_that_waits_for_its_driver_is_not_resumed():
    assert outcome.to_resume(Plan(resumed_nodes=tuple(NODES)), [("g2",), ("g4",)]) == ["g1", "g3"]


def test_only_our_own_drain_leaves_a_node_sound():
    findings = [
        on("g1", "node-unavailable")._replace(cause=Cause.DRAINED_BY_APPLY),
        on("g2", "node-drained")._replace(cause=Cause.DRAINED_BY_APPLY),
        on("g3", "node-unavailable", "fan"),
        on("g4", "gpu-lost", HOLD_REASON),
    ]
    assert outcome.sound(NODES, findings) == ["g1", "g2"]


def test_drains_that_were_lifted_are_not_reported():
    ours, theirs, other = (
        on("g1 g2", "node-drained")._replace(cause=Cause.DRAINED_BY_APPLY),
        on("g3", "node-drained"),
        on("g3"),
    )
    left = ours._replace(nodes=("g2",), fix="fix what keeps it out, and apply again")
    assert outcome.after_resuming([ours, theirs, other], ["g1"], ["g3"]) == [left, other]
    assert outcome.after_resuming([ours, theirs], ["g1", "g2"], []) == [theirs]


@pytest.mark.parametrize(
    "plan",
    [
        Plan(actions={("g2", "slurmd"): "restart", ("g1", "slurm_config"): "write"}),
        Plan(actions={("g2", "nvidia_driver"): "replace"}),
        Plan(resumed_nodes=("g2",)),
        Plan(redeclared_nodes=("g2",)),
    ],
)
def test_a_fault_is_the_changes_own_only_on_a_node_that_it_touched(plan):
    hardware = [on("g1 g2", "gpu-lost"), on("g3", "gpu-hot", severity=warning)]
    findings = [*hardware, on("g1 g2 g3", "node-unavailable"), on("g1", "munge-key")]
    own, standing = outcome.standing_faults(plan, [*findings, on("head", "backup-stale")], hardware)
    assert own == [on("g2", "gpu-lost"), hardware[1], on("g2 g3", "node-unavailable"), findings[-1]]
    assert standing == [
        on(nodes, code, severity=warning)
        for nodes, code in (
            ("g1", "gpu-lost"),
            ("g1", "node-unavailable"),
            ("head", "backup-stale"),
        )
    ]


def test_a_silent_host_is_reported_once():
    plan = Plan(silent=(on("g1", "host-unreachable"), on("g2", "host-unreachable")))
    later = [on("g1", "probe-failed"), on("g2", "node-unavailable")]
    assert set(outcome.reported(plan, later)) == {plan.silent[1], *later}
