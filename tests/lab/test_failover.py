"""The primary controller fails and returns, again and again, under running jobs.

CLUSTERGEN_FAILOVERS sets how many times, 10 by default.
"""

import os
import time

import pytest

from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

pytestmark = pytest.mark.slow
ROUNDS = int(os.environ.get("CLUSTERGEN_FAILOVERS", "10"))
MODEL = """
controllers: [head, head2]
slurm: {state_dir: /srv/state, conf: {SlurmctldTimeout: 6}}
nodes: {gpu: {hosts: g1}}
accounts: {vision: {users: [user1]}}
"""
LOGGED = "echo $SLURM_JOB_ID >> ~/starts"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), MODEL)
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        lab.apply()
        yield lab


def run_a_job(lab, on):
    """Its record has to wait in slurmctld's queue for as long as slurmdbd is away."""
    job = eventually(
        lambda: lab.run("user1", f"sbatch --parsable --wrap '{LOGGED}'", on).stdout.strip(), 90
    )
    state = f"squeue -h --states=all -j {job} -o %T"
    eventually(lambda: lab.answer(on, state) == "COMPLETED", 90)
    return job


def test_every_failover_and_every_return_needs_no_step_by_hand(lab):
    running = lab.start("user1", "--gres=gpu:2", f"{LOGGED}; sleep 9000")
    jobs = [running]
    try:
        for turn in range(ROUNDS):
            began = time.monotonic()
            lab.sh("sleep 6")  # slurmctld saves its jobs within five seconds
            loses_power = turn % 5 != 4  # or else only slurmctld dies, and slurmdbd stays
            if loses_power:
                cli("lab", "stop", lab.folder, "head", *["--force"] * (turn % 2), expect=0)
            else:
                lab.sh("systemctl kill -s KILL slurmctld")
            jobs.append(run_a_job(lab, "head2"))
            if loses_power:
                cli("lab", "start", lab.folder, "head", expect=0)
            else:
                lab.sh("systemctl restart slurmctld")
            registered = "timeout 5 sacctmgr -nP show cluster format=controlhost"
            eventually(lambda ask=registered: lab.answer("head", ask) == lab.address("head"), 90)
            jobs.append(run_a_job(lab, "head"))
            print(f"round {turn + 1}: {time.monotonic() - began:.0f} s", flush=True)
    except AssertionError as failure:
        for host in ("head", "head2"):
            failure.add_note(lab.answer(host, "tail -n 30 /var/log/slurm/slurmctld.log"))
        raise
    assert lab.job(running) == "RUNNING"
    assert lab.sh("cat /home/user1/starts").split() == jobs
    recorded = "sacct -aXDnP -S now-1day -o JobID,State"
    expected = [f"{running}|RUNNING", *(f"{job}|COMPLETED" for job in jobs[1:])]
    eventually(lambda: lab.sh(recorded).split() == expected, 90)
    assert lab.clustergen("plan").json["steps"] == []
