"""Every key of Slurm and every field of the model has a stated cost."""

import re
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


def fields_under(section, name, path, sections):
    """Each field with its section's name, at each path that leads to it."""
    for field, about in section["properties"].items():
        yield name, f"{path}{field}"
        for inner in set(re.findall(r"#/\$defs/(\w+)", str(about))):
            yield from fields_under(sections[inner], inner, f"{path}{field}.", sections)


def test_every_field_of_the_model_has_a_cost():
    schema = json_schema()
    fields = set(fields_under(schema, "Cluster", "", schema["$defs"]))
    read_by_the_loader = {"include", "users_file"}
    assert {path for at, path in fields if not model_costs.cost_of(at, path)} == read_by_the_loader
    assert set(model_costs.STATED_COSTS) <= {(at, path.rpartition(".")[2]) for at, path in fields}


def test_a_field_with_no_stated_cost_drains_every_node():
    class Later(BaseModel):
        novelty: int

    assert model_costs.changed_fields(Later(novelty=1), Later(novelty=2)) == [("novelty", "drain")]
