"""A change to an account reaches every member below it, at once or with the reload that the plan adds."""

import copy
import json
import random

import pytest

from clustergen.host import wire
from clustergen.planning.inheritance import needs_a_reload
from tests.differential.played import files_of, play

pytestmark = pytest.mark.lab
NAMES = "abcdef"


def model(seed):
    choose, accounts = random.Random(seed), {}
    order = choose.sample(NAMES, len(NAMES))
    for index, name in enumerate(order):
        limits = {
            "Priority": choose.randint(1, 9),
            "MaxWall": choose.randint(5, 9),
            "MaxJobs": seed + 1,
        }
        limits["MaxTRES"] = f"gres/gpu={choose.randint(1, 4)}"
        accounts[name] = {
            "parent": choose.choice(order[max(index - 2, 0) : index] or [None]),
            "users": {"user1": {"default": name == "a"}},
            "qos": choose.choice([[], [], [], ["high"], ["normal", "high"]]),
            "conf": {key: value for key, value in limits.items() if choose.random() < 0.3},
        }
    return {"qos": {"high": {}}, "accounts": accounts}


def models(rounds):
    """Every third is new, and the others differ from the one before in one field."""
    found = [model(0)]
    for seed in range(1, rounds + 1):
        choose, last = random.Random(seed), copy.deepcopy(found[-1])
        name, field = choose.choice(NAMES), choose.choice(["qos", "conf"])
        last["accounts"][name][field] = model(seed)["accounts"][name][field]
        found.append(last if seed % 3 else model(seed))
    return found


def lineage(accounts, name):
    return [name, *lineage(accounts, accounts[name]["parent"])] if name else ["root"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("release", "rounds"), [("24.11", 3), slow("24.11", 30), slow("26.05", 30)]
)
def test_every_member_has_its_place_and_its_inherited_limits(release, rounds, tmp_path):
    seeds = range(1, rounds + 1)
    files = files_of(tmp_path, release, model(0)) | {"seeds.json": json.dumps(list(seeds))}
    for seed in seeds:
        files[f"accounts-{seed}.json"] = files_of(tmp_path, release, models(rounds)[seed])[
            "accounts.json"
        ]
    wrong = []
    for seed, (change, at_once, restarted) in zip(
        seeds, play("deep_tree", release, files), strict=True
    ):
        for name, own in restarted.items():
            above = lineage(models(rounds)[seed]["accounts"], name)
            path = "/".join(["", *above[-2::-1], "0-user1", ""])
            if (own["accounts"], own["lineage"]) != (above, path) or not (
                own["high"] or own["normal"]
            ):
                wrong.append(f"{seed} {name}: {own}")
            if needs_a_reload(*wire.loads(change)):
                continue
            stale = {k: (at_once[name].get(k), own.get(k)) for k in at_once[name] | own}
            wrong += [
                f"{seed} {name}: {k} {pair}" for k, pair in stale.items() if pair[0] != pair[1]
            ]
    assert not wrong, "\n".join(wrong)
