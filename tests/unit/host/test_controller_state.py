"""What the controller keeps and reports: applied models, arrays and our drains."""

import pytest

from clustergen import load
from clustergen.deploy import history
from clustergen.host.slurm import applied_models, closed_partitions, drain_reasons, scontrol
from clustergen.host.spec.applied import Origin
from clustergen.host.spec.slurm_state import NodeView
from clustergen.model.dump import as_data
from tests.support.sites import write_model


@pytest.fixture
def applied(tmp_path, monkeypatch):
    monkeypatch.setattr(applied_models, "_HOME", tmp_path)

    def apply(model, outcome="done"):
        for stage in ("begun", outcome):
            applied_models.record(Origin("admin@desk"), model, {}, stage, ["a step"])

    return apply


def test_rollback_passes_over_an_apply_that_only_repaired_drift(applied):
    for shares in (40, 60, 60):
        applied({"accounts": {"vision": {"shares": shares}}})
    reply = applied_models.applied()
    assert reply["chosen"]["number"] == 1
    assert [record["fields"] for record in reply["records"]] == [[], ["accounts.vision.shares"], []]


def test_rollback_picks_no_model_that_was_never_applied_whole(applied):
    for name, outcome in (("a", "done"), ("b", "reverted"), ("c", "partial"), ("d", "done")):
        applied({"name": name}, outcome)
    assert applied_models.applied()["chosen"]["number"] == 1


def test_another_way_to_the_hosts_is_no_other_model(applied):
    applied({"ssh": {"user": "one"}})
    applied({"ssh": {"user": "two"}})
    assert applied_models.applied()["chosen"] is None


def test_an_array_with_a_step_is_spelled_out_for_scontrol():
    assert list(closed_partitions.for_scontrol("7_[1-9:2]")) == ["7_[1,3,5,7,9]"]
    assert list(closed_partitions.for_scontrol("7_[1-9]")) == ["7_[1-9]"]
    parts = list(closed_partitions.for_scontrol("7_[0-999999:2]"))
    assert sum(part.count(",") + 1 for part in parts) == 500_000
    assert max(map(len, parts)) < 128 * 1024  # Linux's limit on one argument


@pytest.mark.parametrize(
    ("shown", "recorded", "taken_as"),
    [
        (
            "gres/gpu count reported lower than configured (3 < 4)",
            "clustergen: RMA",
            "clustergen: RMA",
        ),
        ("Low RealMemory", None, "Low RealMemory"),
        ("the admin's own", "clustergen: RMA", "the admin's own"),
        ("", "clustergen: RMA", ""),
    ],
)
def test_a_drain_stays_ours_only_where_slurm_replaced_its_reason(
    shown, recorded, taken_as, tmp_path, monkeypatch
):
    monkeypatch.setattr(drain_reasons, "_RECORD", tmp_path / "reasons.json")
    monkeypatch.setattr(scontrol, "nodes", lambda: {"g1": NodeView("IDLE+DRAIN", shown, 1, 1, "")})
    monkeypatch.setattr(drain_reasons, "output", lambda *command: "")
    if recorded:
        drain_reasons.drain(["g1"], recorded)
    assert drain_reasons.nodes()["g1"].reason == taken_as


@pytest.mark.parametrize(
    ("states", "judged"),
    [
        (["UNKNOWN+DRAIN", "UNKNOWN+DRAIN", "IDLE+DRAIN"], "IDLE+DRAIN"),
        (["UNKNOWN", "UNKNOWN+NOT_RESPONDING", "IDLE"], "UNKNOWN+NOT_RESPONDING"),
        (["UNKNOWN"] * 9 + ["IDLE"], "UNKNOWN"),
    ],
)
def test_a_node_is_not_judged_before_a_new_slurmctld_has_asked_it(states, judged, monkeypatch):
    views = ({"g1": NodeView(state, "", 1, 1, "")} for state in states)
    monkeypatch.setattr(scontrol, "nodes", lambda timeout: next(views))
    assert scontrol.settled_nodes(1)["g1"].state == judged


def test_a_service_that_is_only_turned_on_comes_back_from_the_record(
    applied, tmp_path, monkeypatch
):
    cluster = load(write_model(tmp_path / "site", "{rest_api: true, private_tmp: true}"))
    applied({"name": "test"})
    applied(as_data(cluster))
    monkeypatch.setattr(history, "ask_primary", lambda cluster, request: request.run())
    history.restore(cluster, 2, tmp_path / "old")
    assert as_data(load(tmp_path / "old")) == as_data(cluster)
    assert "rest_api" in applied_models.applied()["records"][1]["fields"]
