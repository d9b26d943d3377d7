"""Every key of Slurm and every field of the model has a stated cost."""

import tomllib
from collections import Counter
from importlib.resources import files

import pytest
from pydantic import BaseModel

from clustergen.model.schema import json_schema
from clustergen.planning import model_costs, slurm_costs
from clustergen.slurm.differences import Difference
from clustergen.slurm.keys import RELEASES, keys


@pytest.mark.parametrize("release", [*RELEASES, "27.05"])
def test_every_slurm_key_has_a_cost_in_every_release(release):
    costs = slurm_costs.stated_costs(release)
    assert set(costs) == {(kind, name) for kind, known in keys().items() for name in known}
    assert {cost.daemons for cost in costs.values()} == {"reconfigure", "restart"}
    assert {cost.loss for cost in costs.values()} == set(slurm_costs.LOSSES)


def test_no_key_has_two_costs():
    rules = tomllib.loads(files("clustergen.planning").joinpath("slurm_costs.toml").read_text())[
        "rule"
    ]
    named = Counter(
        (kind, key.lower())
        for rule in rules
        for kind in keys()
        for key in rule.get(kind, "").split()
    )
    assert [key for key, times in named.items() if times > 1] == []


@pytest.mark.parametrize(("key", "release"), [("patchedin", "24.11"), ("patchedin", "27.05")])
def test_an_unknown_key_puts_every_job_at_risk(key, release):
    change = Difference("setting", key, "", (), (("slurm.conf", key),), "", "none")
    assert slurm_costs.cost_of(change, release)[:2] == ("restart", "every job")


def test_every_field_of_the_model_has_a_cost():
    schema = json_schema()
    sections = {"Cluster": schema, **schema["$defs"]}
    fields = {(name, field) for name, about in sections.items() for field in about["properties"]}
    read_by_the_loader = {("Cluster", "include"), ("Cluster", "users_file")}
    assert set(model_costs.STATED_COSTS) == fields - read_by_the_loader


def test_a_field_with_no_stated_cost_drains_every_node():
    class Later(BaseModel):
        novelty: int

    assert model_costs.changed_fields(Later(novelty=1), Later(novelty=2)) == [("novelty", "drain")]
