"""Slurm 26.11, and the releases that come after the newest that is known."""

import pytest

from clustergen import check, load, render
from clustergen.host.slurm import node_states
from clustergen.host.spec.cluster_status import ClusterStatus
from clustergen.model.loader import open_site
from clustergen.planning import upgrades
from clustergen.reports.status import summarise
from clustergen.validation import membership_checks
from tests.support.sites import write_model

DEGRADED = """NodeName=g1 CoresPerSocket=8
   CPUAlloc=0 CPUEfctv=30 CPUTot=32
   Gres=gpu:a100:4
   GresUsed=gpu:a100:0(IDX:N/A)
   RealMemory=62259
   State=IDLE+DEGRADED ThreadsPerCore=2
   DrainedTRES=gres/gpu(IDX:0,2-3)(State=odd)
"""


def findings(tmp_path, release, **conf):
    model = write_model(tmp_path, {"slurm": {"version": release, "conf": conf}})
    return {(finding.severity, finding.code) for finding in check(model)}


def test_what_26_11_adds_and_removes(tmp_path):
    new = {"DefSegmentSize": 4, "SlurmctldParameters": "drain_absent_gres"}
    assert findings(tmp_path, "26.11", **new) == set()
    assert ("error", "key-too-new") in findings(tmp_path, "26.05", **new)
    gone = findings(tmp_path, "26.11", CommunicationParameters="block_null_hash")
    assert gone == {("warning", "option-not-in-release")}


@pytest.mark.parametrize(
    ("option", "stops_26_05", "stops_26_11"),
    [
        ("conmgr_max_connections=0", True, False),
        ("conmgr_read_timeout=x", True, False),
        ("conmgr_threads=5000", False, True),
    ],
)
def test_options_on_which_the_two_releases_daemons_differ(
    option, stops_26_05, stops_26_11, tmp_path
):
    for release, stops in (("26.05", stops_26_05), ("26.11", stops_26_11)):
        found = findings(tmp_path, release, SlurmdParameters=option)
        assert any(severity == "error" for severity, _ in found) == stops


def test_a_later_release_has_the_newest_rules_and_may_have_keys_of_its_own(tmp_path):
    assert findings(tmp_path, "27.05") == {("warning", "newer-release")}
    assert ("error", "bad-value") in findings(tmp_path, "27.05", KillWait="soon")
    assert {severity for severity, _ in findings(tmp_path, "27.05", Novelty=1)} == {"warning"}
    assert any("Novelty=1" in text for text in render(load(tmp_path)).values())
    assert findings(tmp_path, "25.06") == {("error", "unknown-release")}


@pytest.mark.parametrize(
    ("wanted", "oldest", "too_old"),
    [("26.11", "25.05", "24.11"), ("27.05", "25.11", "25.05"), ("27.11", "26.05", "25.11")],
)
def test_how_far_an_upgrade_may_jump(wanted, oldest, too_old):
    assert not list(upgrades.refusals(oldest, wanted))
    assert [finding.code for finding in upgrades.refusals(too_old, wanted)] == ["slurm-jump"]


def test_a_degraded_node_is_in_service_without_its_drained_gpus(tmp_path):
    site, nodes = open_site(write_model(tmp_path)), node_states.parse(DEGRADED)
    status = summarise(site, ClusterStatus(nodes, [True], [], 0, None), ["g1"])
    assert (status.gpus, status.out) == ([("a100", 1, 0, 3)], [])
    found = membership_checks.view_of_node(site.config.line_of["g1"], nodes["g1"].view)
    assert [finding.code for finding in found] == ["node-degraded"]
    assert nodes["g1"].view.cpus_for_jobs == 30
