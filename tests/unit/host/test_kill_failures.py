"""Which "Kill task failed" is false, and what becomes of the node. A lab has the real daemons."""

import os
from types import SimpleNamespace

import pytest

from clustergen import load, render
from clustergen.host.agents import health, kill_failures
from clustergen.host.agents.deep import runner
from clustergen.host.slurm import drain_reasons, drains, node_states, scontrol
from clustergen.host.spec.declaration import Declared
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_spec import KILL_FAILED
from clustergen.host.spec.slurm_state import NodeView
from tests.support.sites import write_model

STEPD = "9000000"  # above any real pid
JOB = "0::/system.slice/slurmstepd.scope/job_7/step_extern/user/task_special"
OTHER_JOB = JOB.replace("job_7", "job_70")
EXITING = 0x400044


def view(state="IDLE+DRAIN", reason=KILL_FAILED):
    return NodeView(state, reason, 1, 1, "")


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A /proc that has the extern step of job 7, and a node that is in service."""

    def thread(pid, tid, state, cgroup, flags=0):
        for folder in (tmp_path / f"proc/{pid}/task/{tid}", tmp_path / f"proc/{tid}"):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "stat").write_text(f"{tid} (a) Z (name) {state} 1 1 1 0 -1 {flags} 0")
            (folder / "cgroup").write_text(cgroup)

    def give_up():
        kill_failures.record()
        assert kill_failures.recorded() == {}  # slurmstepd has yet to drain the node
        (tmp_path / "proc").rename(tmp_path / "ended")
        return kill_failures.recorded()

    monkeypatch.setattr(kill_failures, "_PROC", str(tmp_path / "proc"))
    monkeypatch.setattr(kill_failures, "_RECORDS", str(tmp_path / "records"))
    monkeypatch.setattr(kill_failures, "_SECONDS_BETWEEN_LOOKS", 0)
    declared = Declared("g1", None, "drain", None, None)
    monkeypatch.setattr(kill_failures, "for_this_host", lambda: declared)
    monkeypatch.setattr(os, "getppid", lambda: int(STEPD))
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_STEP_ID", "4294967292")
    views = {"g1": view("MIXED+COMPLETING", "")}
    monkeypatch.setattr(scontrol, "nodes", lambda *names, **options: views)
    thread(STEPD, STEPD, "S", "7:freezer:/slurm/uid_1/job_7")
    (tmp_path / f"proc/{STEPD}/comm").write_text("slurmstepd\n")
    return SimpleNamespace(thread=thread, give_up=give_up, views=views)


SOUND = {
    "a zombie": [(9000001, 9000001, "Z", JOB, EXITING)],
    "another job that reads a file": [(9000001, 9000001, "D", OTHER_JOB)],
}
STUCK = {
    "a process": [(9000001, 9000001, "D", JOB)],
    "a zombie's thread": [(9000001, 9000001, "Z", JOB), (9000001, 9000002, "R", JOB)],
    "an exit under cgroup v1": [(9000001, 9000001, "D", "7:freezer:/", EXITING)],
    "slurmstepd on a disk": [(STEPD, 9000003, "D", JOB)],
    "jobs without cgroups": [(STEPD, STEPD, "S", "0::/system.slice/slurmd.service")],
}


@pytest.mark.parametrize("case", [*SOUND, *STUCK])
def test_only_a_job_that_is_seen_to_have_ended_clears_its_node(case, node):
    for thread in (SOUND | STUCK)[case]:
        node.thread(*thread)
    assert node.give_up() == {STEPD: "" if case in SOUND else None}


def test_a_batch_step_that_hangs_keeps_the_drain(node, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_ID", "4294967291")
    assert node.give_up() == {STEPD: None}


def test_the_race_makes_slurmstepd_give_up_twice(node):
    kill_failures.record()
    node.views["g1"] = view()
    assert node.give_up() == {STEPD: ""}


def test_a_second_run_may_outlive_slurmstepd(node, monkeypatch):
    kill_failures.record()
    monkeypatch.setattr(os, "getppid", lambda: 1)
    assert node.give_up() == {STEPD: ""}


def test_a_silent_controller_keeps_the_drain(node):
    node.views.clear()
    assert node.give_up() == {STEPD: None}


@pytest.mark.parametrize(
    ("state", "reason", "recorded"),
    [
        ("MIXED+DRAIN", "fan", "fan"),
        ("MIXED+DRAIN", "", None),
        ("DOWN", "Not responding", None),
        ("MIXED+FAIL", "fan", None),
    ],
)
def test_the_reason_that_slurm_is_about_to_replace(state, reason, recorded):
    assert kill_failures.reason_before(view(state, reason)) == recorded


@pytest.mark.parametrize(
    ("before", "now", "restored"),
    [
        ([""], KILL_FAILED, ""),
        (["", KILL_FAILED], KILL_FAILED, ""),  # two false ones in a row
        (["", "fan"], KILL_FAILED, "fan"),  # an admin drained the node between them
        ([KILL_FAILED], KILL_FAILED, None),  # the earlier one may be true
        (["", None], KILL_FAILED, None),
        ([None, ""], KILL_FAILED, None),
        ([""], "fan", None),
    ],
)
def test_what_is_restored(before, now, restored):
    assert kill_failures.reason_to_restore(before, view(reason=now)) == restored


def test_the_record_lasts_until_slurm_has_taken_the_command(node, monkeypatch, tmp_path):
    node.give_up()
    node.views["g1"] = view()
    monkeypatch.setattr(health, "_NOT_DRAINED", str(tmp_path / "not-drained"))
    for is_ok in (False, True):
        assert kill_failures.recorded()
        result = SimpleNamespace(ok=is_ok, complaint="no answer")
        monkeypatch.setattr(health, "run", lambda *command, result=result, timeout: result)
        log = health._take_back_a_false_drain("g1")
    assert log[-1] == "undrain g1" and not kill_failures.recorded()


@pytest.fixture
def drained(monkeypatch):
    """g1 is out with Slurm's reason. The result says whether the health check could lift that."""
    views = {"g1": view()}
    monkeypatch.setattr(scontrol, "nodes", lambda: views)
    monkeypatch.setattr(drain_reasons, "nodes", lambda: views)
    monkeypatch.setattr(
        node_states,
        "drain",
        lambda names, why: views.update(dict.fromkeys(names, view(reason=why))),
    )
    return lambda: kill_failures.reason_to_restore([""], views["g1"]) == ""


def test_a_node_does_not_return_in_the_middle_of_a_change(drained, monkeypatch):
    for name in ("read_json", "write_json"):
        monkeypatch.setattr(drains, name, lambda *arguments: None)
    monkeypatch.setattr(scontrol, "partitions", dict)
    monkeypatch.setattr(scontrol, "jobs", list)
    assert drained()
    assert drains.drain(["g1"], [], "fewer GPUs").nodes == []
    assert not drained()


def test_a_node_does_not_return_after_a_failed_deep_test(drained):
    runner._drain([found("deep-failed", "so")._replace(nodes=("g1",))], ["deep-failed"])
    assert not drained()


@pytest.mark.parametrize(
    ("slurm", "program"),
    [
        ('{version: "24.11"}', "/usr/local/sbin/clustergen-kill-failed"),
        ('{version: "24.11", conf: {UnkillableStepProgram: /opt/own}}', "/opt/own"),
        ('{version: "24.11", health_check: report}', None),
        ('{version: "25.11"}', None),
    ],
)
def test_which_clusters_get_the_program(slurm, program, tmp_path):
    lines = render(load(write_model(tmp_path, f"slurm: {slurm}")))["slurm.conf"].splitlines()
    programs = [line.partition("=")[2] for line in lines if line.startswith("UnkillableStepP")]
    assert programs == ([program] if program else [])
