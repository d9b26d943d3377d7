"""Short jobs in real time on a lab cluster, and then replayed from its accounting."""

import random
import shlex

import pytest

from tests.support.labs import eventually, lab_for
from tests.support.sites import write_model

pytestmark = pytest.mark.slow
# With half as many, the second at which backfill happens to run moves the mean wait by a fifth.
JOBS = 84
MODEL = "accounts: {a: {users: [user1]}, b: {users: [user2]}}"


def test_the_replayed_mean_wait_is_within_a_tenth_of_the_real_one(tmp_path_factory):
    chance, lines = random.Random(1), []
    for _ in range(JOBS):
        options = f"--gres=gpu:{chance.choice([1, 1, 2, 4])} --time={chance.choice([1, 2, 5])}"
        script = f"sbatch {options} --wrap 'sleep {chance.randint(15, 50)}'"
        lines.append(f"runuser -l user{chance.randint(1, 2)} -c {shlex.quote(script)}")
        lines.append(f"sleep {chance.randint(0, 5)}")
    with lab_for(
        write_model(tmp_path_factory.mktemp("site"), MODEL), tmp_path_factory, "--preinstall"
    ) as lab:
        lab.apply()
        lab.sh("; ".join(lines))
        eventually(
            lambda: lab.sh("sleep 5; sacct -aXnP -o State").split() == ["COMPLETED"] * JOBS, 1500
        )
        print(
            lab.sh(
                "sacct -aXP -o JobID,User,Account,Partition,QOS,Submit,Start,End,Timelimit,ReqTRES,AllocTRES"
            )
        )
        result = lab.clustergen("replay", "--from", lab.model, "--since", "1h").json
    wait = result["all"]["mean_wait"]
    print(wait)
    assert result["all"]["jobs"] == JOBS and wait["real"] > 60
    assert wait["old"]["median"] == pytest.approx(wait["real"], rel=0.1)
