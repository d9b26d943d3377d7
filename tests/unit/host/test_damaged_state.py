"""What a power cut left of a host's state counts as absent."""

import pytest

from clustergen import Refused
from clustergen.host.agents import metrics
from clustergen.host.core import state as host_state
from clustergen.host.slurm import config_files
from clustergen.host.spec import declaration, settings
from clustergen.host.spec.observed import Receipt
from clustergen.host.system import receipts, users

DAMAGE = [b"", b"\0" * 64, b'{"digest": "a", "fi', b"\xff\xfe"]


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(receipts, "STATE", tmp_path)
    monkeypatch.setattr(host_state, "STATE", tmp_path)
    monkeypatch.setattr(config_files, "_PREVIOUS", tmp_path / "previous.json")
    monkeypatch.setattr(users, "_KEYHOLDERS", tmp_path / "keyholders.json")


@pytest.mark.parametrize("damage", [*DAMAGE, b"{}", b"[]"])
def test_a_damaged_receipt_makes_its_role_due_and_no_other(damage):
    for role in ("munge", "slurmd"):
        receipts.record(role, "a", [], [], [])
    receipts.path_of("munge").write_bytes(damage)
    assert receipts.with_drift() == {"slurmd": Receipt("a", [])}
    assert receipts.read("munge") is None
    assert receipts.record("munge", "b", [], [], []) == {"changed": True}
    assert receipts.read("munge")["digest"] == "b"


@pytest.mark.parametrize("damage", DAMAGE)
def test_other_damaged_state_is_absent(damage, tmp_path):
    for name in ("previous.json", "keyholders.json"):
        (tmp_path / name).write_bytes(damage)
    assert (config_files.previous(), users.keyholders()) == (None, [])


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_settings_cost_the_metrics_and_a_damaged_declaration_asks_for_apply(
    damage, tmp_path, monkeypatch
):
    (tmp_path / "damaged").write_bytes(damage)
    for module in (settings, declaration):
        monkeypatch.setattr(module, "PATH", str(tmp_path / "damaged"))
    metrics.write("health", [])
    with pytest.raises(Refused, match="unknown-node"):
        declaration.for_this_host()
