"""Each key of sacctmgr that `conf:` takes is stored, imported and cleared by a real slurmdbd."""

import pytest
import yaml

from clustergen import load
from clustergen.host import wire
from clustergen.host.spec.account_comparison import Database, compare
from clustergen.host.spec.associations import differences
from clustergen.importer import accounts
from clustergen.model.lowering.associations import associations_of
from clustergen.model.lowering.sacctmgr_keys import KEYS
from tests.differential.played import files_of, play
from tests.support.sites import merged, write_model

pytestmark = pytest.mark.lab
PLAIN = "{qos: {high: {}, low: {}}, accounts: {a: {users: [user1, user2]}, b: {parent: a}}}"
VALUES = {
    "AdminLevel": "Operator",
    "DefaultQOS": "normal",
    "QOS": "normal,low",
    "Preempt": "low",
    "Flags": "NoReserve",
    "PreemptMode": "requeue",
    "LimitFactor": 1.5,
    "UsageFactor": 2,
    **dict.fromkeys(("Comment", "Description", "Organization"), "the lab: room 3"),
    **dict.fromkeys(("GraceTime", "GrpWall", "MaxWall", "PreemptExemptTime"), "02:00:00"),
}


def conf(kind, release):
    keys = (key for key in KEYS if kind in key.kinds.split() and key.since <= release)
    return {key.field: VALUES.get(key.field, 7 if key.shown else "cpu=8,mem=2G") for key in keys}


def slow(release):
    return pytest.param(release, marks=pytest.mark.slow)


@pytest.mark.parametrize("release", [slow("22.05"), "24.11", slow("26.05")])
def test_every_key_is_set_imported_and_cleared(release, tmp_path):
    users = {"user1": {"conf": conf("user", release)}, "user2": {"qos": ["high"]}}
    whole = {"qos": {"high": {"conf": conf("qos", release)}}}
    whole["accounts"] = {
        "a": {"conf": conf("account", release), "coordinators": "user2", "users": users}
    }
    plain = files_of(tmp_path, release, PLAIN)["accounts.json"]
    files = files_of(tmp_path, release, merged(yaml.safe_load(PLAIN), whole))
    seen = play("account_keys", release, files | {"plain.json": plain})
    assert seen["again"] == [] and seen["changed"]
    left = {
        field
        for entry in wire.loads(seen["left"]).entries
        if entry.name != "root"
        for field in entry.values
    }
    assert left <= {
        *("Parent", "Share", "Description", "Organization", "Flags", "Priority", "QOS"),
        *("UsageFactor", "PreemptMode", "GraceTime"),
    }

    stored, dump = wire.loads(seen["read"]), tmp_path / "dump"
    dump.write_text(seen["dump"])
    # A dump lacks a few keys, which then stay in the database.
    for source in (accounts.read_dump(dump)[0], stored):
        sections, notes = accounts.sections(source, {}, release)
        model = {"qos": whole["qos"] | {"low": {}}, **sections, "slurm": {"version": release}}
        declared = associations_of(load(write_model(tmp_path / "imported", model)))
        comparison = compare(declared, Database(stored))
        assert notes == [] and sections["accounts"]["a"]["coordinators"] == ["user2"]
        assert [*map(str, differences(comparison.wanted, comparison.stored))] == []
    assert comparison.by_hand == []
