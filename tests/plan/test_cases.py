"""Each file of cases/: the model before and after, what was observed, the options, and the plan."""

import dataclasses
from pathlib import Path

import pytest
import yaml

from clustergen.planning.planner import make_plan
from tests.plan.case_files import inputs, planned

CASES = sorted(Path(__file__).with_name("cases").glob("*.yaml"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_the_plan_is_the_one_in_the_file(path, tmp_path):
    case = yaml.load(path.read_text(), yaml.CSafeLoader)
    assert planned(case, tmp_path) == case["plan"]


def test_a_plan_cannot_be_changed(tmp_path):
    plan = make_plan(*inputs({"after": {"slurm": {"conf": {"KillWait": 5}}}}, tmp_path)[:3])
    with pytest.raises(dataclasses.FrozenInstanceError):
        plan.steps = ()
    with pytest.raises(TypeError):
        plan.actions["g1", "nvidia_driver"] = "replace"
