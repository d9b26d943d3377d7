"""Our factors and priorities beside those of sshare and sprio, for random trees and past use."""

import json
import random

import pytest

from clustergen.host import wire
from clustergen.host.spec.associations import Associations
from clustergen.model.loader import open_site
from clustergen.planning.priorities import Rules, outcome
from tests.differential.played import files_of, play

pytestmark = pytest.mark.lab
ACCOUNTS = "abcdefg"
HOMES = {f"user{n}": ACCOUNTS[n] for n in range(1, 6)}  # these have jobs, and never leave
SETTINGS = {
    "usual": {},
    "small": {"PriorityFavorSmall": "yes", "PriorityWeightTRES": "cpu=300,mem=200,gres/gpu=900"},
    "relative": {"PriorityFlags": "SMALL_RELATIVE_TO_TIME,NO_NORMAL_QOS"},
}


def model(seed, conf):
    choose, accounts = random.Random(seed), {}
    shares = choose.choice(
        [[1], [1, 2], [0, 1, 2, 3, "parent"], [10, 20, 30, 60, "parent"], range(1000)]
    )
    for index, name in enumerate(ACCOUNTS):
        users = [u for u, home in HOMES.items() if home == name]
        users += [f"user{n}" for n in (6, 7, 8) if choose.random() < 0.3]
        accounts[name] = {
            "shares": choose.choice(shares),
            "parent": choose.choice([None, None, *ACCOUNTS[:index]]),
            "qos": ["normal", "high", "low"],
            "users": {user: {"shares": choose.choice(shares)} for user in users},
            "conf": {"Priority": choose.randint(1, 9)} if choose.random() < 0.3 else {},
        }
    memberships = {user: own for one in accounts.values() for user, own in one["users"].items()}
    for own in memberships.values():
        own["default"] = True
    return {
        "slurm": {"conf": {"PriorityWeightAssoc": 700, "PriorityUsageResetPeriod": "none", **conf}},
        "priority": {
            "half_life": "0m",
            "job_size": 500,
            "favor_small": "PriorityFavorSmall" in conf,
            "max_age": "1d",
            "qos": 3000,
        },
        "partitions": {"main": {"priority": 3}, "other": {"nodes": "gpu", "priority": 7}},
        "qos": {name: {"priority": choose.randint(1, 50)} for name in ("high", "low")},
        "accounts": accounts,
    }


def jobs():
    choose = random.Random(0)
    for user in [*HOMES] * 3:
        where, qos = (
            choose.choice(["main", "other", "main,other"]),
            choose.choice(["normal", "high", "low"]),
        )
        size = f"-c{choose.randint(1, 16) * 2} --mem={choose.randint(1, 32)}G --gres=gpu:{choose.randint(1, 4)}"
        yield (
            user,
            f"-p {where} -q {qos} {size} -t {choose.randint(1, 9)} --nice={choose.choice([0, 0, 50])}",
        )


def differences(ours, shown):
    rows = [[cell.strip() for cell in line.split("|")] for line in shown["sshare"].splitlines()]
    theirs = {(account, user): factor for account, user, factor in rows if user}
    theirs |= {(job, name): own for job, name, own in map(str.split, shown["sprio"].splitlines())}
    mine = {one[:2]: f"{factor:.6f}" for one, factor in ours.factors.items()}
    mine |= {(job.id, job.partition): str(priority) for job, priority in ours.queue}
    assert len(ours.queue) >= 15
    return {
        key: (mine.get(key), theirs.get(key))
        for key in mine | theirs
        if mine.get(key) != theirs.get(key)
    }


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("release", "settings", "seeds"),
    [
        ("24.11", "usual", range(1, 4)),
        *(
            slow(release, settings, seeds)
            for release in ("24.11", "26.05")
            for settings, seeds in zip(
                SETTINGS, (range(4, 84), range(84, 94), range(94, 104)), strict=True
            )
        ),
    ],
    ids=str,
)
def test_before_and_after_a_change_we_say_what_slurm_says(release, settings, seeds, tmp_path):
    """Each seed gives two pairs of tree and use: one that is read, and one that is predicted."""
    files = files_of(tmp_path, release, model(0, SETTINGS[settings]))
    config = open_site(tmp_path).config
    for seed in seeds:
        own = files_of(tmp_path, release, model(seed, SETTINGS[settings]))
        files[f"accounts-{seed}.json"] = own["accounts.json"]
    files["orders.json"] = json.dumps({"jobs": list(jobs()), "seeds": list(seeds)})
    wrong, ties = {}, 0
    for seed, shown in zip(seeds, play("priorities", release, files), strict=True):
        stored, demand = wire.loads(shown["state"])
        declared = Associations.from_json(json.loads(files[f"accounts-{seed}.json"]))
        entries = {entry.key: entry.values for entry in stored.entries}
        of_root = {key: values for key, values in entries.items() if key[1] == "root"}
        before = Rules(config, entries)
        after = Rules(config, of_root | {entry.key: entry.values for entry in declared.entries})
        for name, rules in (("seeded", before), ("changed", after)):
            # Slurm notes when its calculation has ended. It may have begun before the clock's step.
            moments = [shown[name]["now"] - earlier for earlier in (0, 1, 2, 600, 601, 602)]
            ours = [outcome(rules, before, demand._replace(now=now)) for now in moments]
            if found := min((differences(one, shown[name]) for one in ours), key=len):
                wrong[seed, name] = found
            ties += len(set(ours[0].factors.values())) < len(ours[0].factors)
    print(f"{release}: {2 * len(seeds)} pairs, {ties} with ties, {len(wrong)} differ")
    assert not wrong, "\n".join(map(str, wrong.items()))
    assert ties
